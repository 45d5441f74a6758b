#include "perfcmpd/alerting.h"

#include <inttypes.h>
#include <string.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "alert/engine.h"
#include "base/log.h"
#include "perfcmpd/config.h"

/* For `journalctl MESSAGE_ID=`. */
#define FIRING_MESSAGE_ID "5c05429a23624d58a282f4a1a7e9a449"
#define RESOLVED_MESSAGE_ID "3779f2bd42de41bfa3e1f8a396cd8804"

struct Alerting {
    Store *store;
    AlertEngine *engine;
    uint64_t n_fired;
};

static const char *or_empty(const char *text) {
    return text ? text : "";
}

static void announce(const Incident *incident, const char *json) {
    int priority = incident->resolved ? LOG_NOTICE : LOG_WARNING;
    char message[2048];
    snprintf(message, sizeof message, "incident %" PRIu64 " (%s) %s: %s", incident->id, incident->rule,
             incident_state(incident), incident->summary);
    if (getenv("JOURNAL_STREAM") &&
        sd_journal_send("MESSAGE=%s", message, "PRIORITY=%d", priority, "SYSLOG_IDENTIFIER=perfcmpd", "MESSAGE_ID=%s",
                        incident->resolved ? RESOLVED_MESSAGE_ID : FIRING_MESSAGE_ID, "PERFCMP_ID=%" PRIu64,
                        incident->id, "PERFCMP_STATE=%s", incident_state(incident), "PERFCMP_RULE=%s", incident->rule,
                        "PERFCMP_VICTIM=%s", or_empty(incident->victim), "PERFCMP_CAUSE=%s", or_empty(incident->cause),
                        "PERFCMP_CULPRIT=%s", or_empty(incident->culprit), "PERFCMP_JSON=%s", json, NULL) >= 0)
        return;
    log_line(priority, "%s", message);
}

static int report(const IncidentRecord *record, void *context, Error *error) {
    Alerting *alerting = context;
    CLEANUP(incident_clear) Incident incident = {0};
    int r = incident_parse(record->json, strlen(record->json), &incident, error);
    if (r < 0)
        return r;
    /* The journal is told even if the store cannot be, and only once. */
    Error store_error;
    if (store_save_incident(alerting->store, record, &store_error) < 0)
        log_error("incident %" PRIu64 " is missing from the history: %s", record->id, store_error.message);
    announce(&incident, record->json);
    alerting->n_fired += !incident.resolved;
    return 0;
}

static int resume_incidents(Alerting *alerting, Error *error) {
    History *history = store_history(alerting->store);
    CLEANUP(incidents_clear) Incidents firing = {.only_firing = true};
    int r = history->incidents(history, 0, incidents_note, &firing, error);
    for (size_t i = 0; r >= 0 && i < firing.n_items; i++)
        r = alert_engine_resume(alerting->engine, &firing.items[i], error);
    return r;
}

int alerting_new(Store *store, const Settings *settings, Alerting **ret, Error *error) {
    AUTO_FREE Alerting *alerting = calloc(1, sizeof *alerting);
    if (!alerting)
        return error_no_memory(error);
    alerting->store = store;
    Rules rules;
    IncidentSink sink = {report, alerting, store_next_incident_id(store)};
    int r = rules_load(settings, &rules, error);
    if (r >= 0)
        r = alert_engine_new(&rules, config_interval_ns(settings), sink, &alerting->engine, error);
    if (r < 0)
        return r;

    Error resume_error;
    if (resume_incidents(alerting, &resume_error) < 0)
        log_warning("cannot take up the incidents that were firing: %s", resume_error.message);
    *ret = TAKE_PTR(alerting);
    return 0;
}

Alerting *alerting_free(Alerting *alerting) {
    if (alerting)
        alert_engine_free(alerting->engine);
    free(alerting);
    return NULL;
}

int alerting_reconfigure(Alerting *alerting, const Settings *settings, Error *error) {
    Rules rules;
    int r = rules_load(settings, &rules, error);
    return r < 0 ? r : alert_engine_reconfigure(alerting->engine, &rules, config_interval_ns(settings), error);
}

int alerting_observe(Alerting *alerting, const Epoch *epoch, Error *error) {
    return alert_engine_observe(alerting->engine, epoch, error);
}

void alerting_status(Alerting *alerting, JsonWriter *status) {
    AlertCounts counts = alert_engine_counts(alerting->engine);
    json_add_u64(status, "rules", counts.n_rules);
    json_add_u64(status, "armed", counts.n_armed);
    json_add_u64(status, "firing", counts.n_firing);
    json_add_u64(status, "fired", alerting->n_fired);
}
