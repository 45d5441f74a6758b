/* An incident's record, as a recording may hold it: parsed, listed, and taken up by the rules. */
#include "alert/engine.h"
#include "report/alerts/incidents.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    IncidentEntry entry = {0};
    if (incident_parse((const char *)data, size, &entry.incident, NULL) < 0)
        return 0;

    AUTO_FCLOSE FILE *out = fopen("/dev/null", "we");
    Incidents listed = {.items = &entry, .n_items = 1};
    for (OutputFormat format = OUTPUT_TEXT; out && format <= OUTPUT_CSV; format++) {
        Output output = {format, out, &(Style){"", "", "", "", "", ""}};
        incidents_show(&output, &listed);
        json_writer_clear(&output.json);
    }

    static const Rules rules = {{{.name = "run_delay", .cause = ANY_CAUSE, .n_epochs = 1}}, 1}, none;
    CLEANUP(incidents_clear) Incidents resolved = {0};
    CLEANUP(alert_engine_freep) AlertEngine *engine = NULL;
    if (alert_engine_new(&rules, NS_PER_SECOND, (IncidentSink){incidents_note, &resolved, 1}, &engine, NULL) >= 0 &&
        alert_engine_resume(engine, &entry, NULL) >= 0 &&
        alert_engine_reconfigure(engine, &none, NS_PER_SECOND, NULL) >= 0 && resolved.n_items > 1)
        abort();
    incident_clear(&entry.incident);
    return 0;
}
