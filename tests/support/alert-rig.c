#include "tests/support/alert-rig.h"

#include "tests/support/unit.h"

static int keep_record(const IncidentRecord *record, void *context, Error *error) {
    AlertRig *rig = context;
    if (rig->n_records == RECORD_LIMIT)
        fail_msg("one record too many: %s", record->json);
    require_ok(incident_parse(record->json, strlen(record->json), &rig->records[rig->n_records], error), *error);
    rig->reported_in[rig->n_records++] = rig->n_epochs;
    return incidents_note(record, &rig->stored, error);
}

int parse_rules(const char *text, Rules *ret, Error *error) {
    static const SettingsSection *const sections[] = {&alert_settings, &rule_settings, NULL};
    CLEANUP(settings_freep) Settings *settings = NULL;
    int r = settings_parse(text, strlen(text), "test", sections, SETTINGS_ALL_KNOWN, &settings, error);
    return r < 0 ? r : rules_load(settings, ret, error);
}

void start_engine(AlertRig *rig, const char *config) {
    Error error;
    Rules rules;
    require_ok(parse_rules(config, &rules, &error), error);
    alert_engine_free(rig->engine);
    IncidentSink sink = {keep_record, rig, rig->stored.n_items + 1};
    require_ok(alert_engine_new(&rules, NS_PER_SECOND, sink, &rig->engine, &error), error);
    for (size_t i = 0; i < rig->stored.n_items; i++)
        if (!rig->stored.items[i].incident.resolved)
            require_ok(alert_engine_resume(rig->engine, &rig->stored.items[i], &error), error);
}

void alert_rig_clear(AlertRig *rig) {
    alert_engine_free(rig->engine);
    for (size_t i = 0; i < rig->n_records; i++)
        incident_clear(&rig->records[i]);
    incidents_clear(&rig->stored);
}

Epoch *begin(AlertRig *rig, int64_t length_ns) {
    rig->now_ns += length_ns;
    return staged_epoch(++rig->n_epochs, rig->now_ns - length_ns, length_ns);
}

void observe(AlertRig *rig, Epoch *epoch) {
    Error error;
    require_ok(alert_engine_observe(rig->engine, epoch, &error), error);
    epoch_free(epoch);
}

uint64_t number_of(json_object *object, const char *key) {
    uint64_t number;
    require(json_member_u64(object, key, &number));
    return number;
}
