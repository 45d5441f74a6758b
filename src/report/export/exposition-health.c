#include <string.h>

#include "base/text.h"
#include "report/export/exposition.h"

/* A member of the status reply, at its top or in one of its objects. */
static const struct {
    const char *object;
    const char *member;
    MetricFamily metric;
} figures[] = {
    {NULL, "epochs", {"epochs", METRIC_COUNTER, "Epochs made since this history began."}},
    {NULL, "missed_epochs", {"missed_epochs", METRIC_COUNTER, "Epochs that were due but not made, since the start."}},
    {NULL, "uptime_ns", {"daemon_uptime_seconds", METRIC_GAUGE, "Time since the daemon started."}},
    {NULL, "cpu_time_ns", {"daemon_cpu_seconds", METRIC_COUNTER, "CPU time of all the daemon's processes."}},
    {NULL, "resident_bytes", {"daemon_resident_bytes", METRIC_GAUGE, "Their resident memory."}},
    {NULL, "dropped_clients", {"dropped_clients", METRIC_COUNTER, "Clients dropped for a limit or a bad request."}},
    {"store", "covered_ns", {"history_seconds", METRIC_GAUGE, "How much time the history covers."}},
    {"store", "disk_bytes", {"history_disk_bytes", METRIC_GAUGE, "The history's size on disk."}},
    {"store", "unwritten_bytes", {"history_unwritten_bytes", METRIC_GAUGE, "History that waits to be written."}},
    {"store", "dropped_epochs", {"history_dropped_epochs", METRIC_COUNTER, "Epochs that the store could not keep."}},
    {"alerts", "fired", {"incidents", METRIC_COUNTER, "Incidents raised since the daemon started."}},
    {"alerts", "firing", {"incidents_firing", METRIC_GAUGE, "Incidents that have not resolved."}},
};

static const MetricFamily up = {"up", METRIC_GAUGE, "1 if the daemon answers."};
static const MetricFamily source_state = {"source_state", METRIC_GAUGE, "1 for the state that a source is in."};
static const MetricFamily problems = {"history_problems", METRIC_GAUGE, "Faults of the store that `status` describes."};

static void add_sources(Exposition *exposition, json_object *sources) {
    static const char *const states[] = {"ok", "partial", "failed", "off"};
    exposition_begin_family(exposition, &source_state);
    for (size_t i = 0; i < json_length(sources); i++) {
        json_object *source = json_object_array_get_idx(sources, i);
        const char *name = json_member_string(source, "name");
        const char *state = json_member_string(source, "state");
        for (size_t k = 0; name && state && text_is_printable(name, strlen(name)) && k < N_ELEMENTS(states); k++)
            exposition_add_sample(exposition, &source_state, NULL,
                                  (const Label[]){{"source", name}, {"state", states[k]}, {0}},
                                  strcmp(state, states[k]) == 0);
    }
}

void exposition_add_health(Exposition *exposition, json_object *status) {
    exposition_begin_family(exposition, &up);
    exposition_add_sample(exposition, &up, NULL, NULL, status != NULL);
    if (!status)
        return;

    for (size_t i = 0; i < N_ELEMENTS(figures); i++) {
        uint64_t value;
        json_object *object = figures[i].object ? json_member(status, figures[i].object, json_type_object) : status;
        if (json_member_u64(object, figures[i].member, &value)) {
            exposition_begin_family(exposition, &figures[i].metric);
            exposition_add_sample(exposition, &figures[i].metric, NULL, NULL, value);
        }
    }
    exposition_begin_family(exposition, &problems);
    exposition_add_sample(
        exposition, &problems, NULL, NULL,
        json_length(json_member(json_member(status, "store", json_type_object), "problems", json_type_array)));
    add_sources(exposition, json_member(status, "sources", json_type_array));
}
