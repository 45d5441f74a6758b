#include "alert/incident.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/section-threads.h"

const char *incident_text(json_object *object, const char *key) {
    const char *text = json_member_string(object, key);
    return text && text_is_printable(text, strlen(text)) ? text : NULL;
}

/* The first of an object's `tasks` that has a name. */
static IncidentTask main_task(json_object *object) {
    json_object *tasks = json_member(object, "tasks", json_type_array);
    json_object *task = json_length(tasks) > 0 ? json_object_array_get_idx(tasks, 0) : NULL;
    const char *thread = incident_text(task, "thread");
    if (!thread || strcmp(thread, THREAD_OTHER) == 0)
        return (IncidentTask){0};
    return (IncidentTask){incident_text(task, "process"), thread, incident_text(task, "policy")};
}

static void find_main_cause(Incident *incident) {
    json_object *victim = json_length(incident->victims) > 0 ? json_object_array_get_idx(incident->victims, 0) : NULL;
    json_object *causes = json_member(victim, "causes", json_type_array);
    incident->victim = incident_text(victim, "path");
    incident->victim_task = main_task(victim);
    for (size_t i = 0; !incident->cause && i < json_length(causes); i++) {
        json_object *cause = json_object_array_get_idx(causes, i);
        const char *kind = incident_text(cause, "kind");
        if (kind && strcmp(kind, "asleep") != 0) {
            incident->cause = kind;
            incident->culprit_task = main_task(cause);
            incident->culprit =
                incident_text(cause, "workload") ?: incident_text(cause, "mostly") ?: incident_text(cause, "path");
        }
    }
}

static int64_t time_of(json_object *tree, const char *key) {
    int64_t ns;
    return json_member_i64(tree, key, &ns) && ns > 0 ? ns : 0;
}

int incident_parse(const char *json, size_t size, Incident *ret, Error *error) {
    AUTO_JSON json_object *tree = NULL;
    int r = json_parse_object(json, size, &tree, error);
    if (r < 0)
        return r == -ENOMEM ? r : -EBADMSG;

    /* The whole tree is printed and given to hooks, so no member may hold what is not printable. */
    const char *printed = json_serialize(tree, &size);
    if (!printed)
        return error_no_memory(error);
    if (!text_is_printable(printed, size))
        return error_set(error, EBADMSG, "it holds control characters");

    const char *state = incident_text(tree, "state");
    Incident incident = {
        .resolved = state && strcmp(state, "resolved") == 0,
        .rule = incident_text(tree, "rule"),
        .summary = incident_text(tree, "summary"),
        .reason = incident_text(tree, "reason"),
        .start_ns = time_of(tree, "start_ns"),
        .end_ns = time_of(tree, "end_ns"),
        .time_ns = time_of(tree, "time_ns"),
        .victims = json_member(tree, "victims", json_type_array),
    };
    if (!state || strcmp(state, incident_state(&incident)) != 0 || !incident.rule || !incident.summary ||
        !incident.victims || !json_member_u64(tree, "id", &incident.id) ||
        !json_member_u64(tree, "first_epoch", &incident.first_epoch) ||
        !json_member_u64(tree, "last_epoch", &incident.last_epoch))
        return error_set(error, EBADMSG, "a member is missing or of the wrong type");
    find_main_cause(&incident);
    incident.tree = TAKE_PTR(tree);
    *ret = incident;
    return 0;
}

void incident_clear(Incident *incident) {
    json_object_put(incident->tree);
    *incident = (Incident){0};
}

const char *incident_state(const Incident *incident) {
    return incident->resolved ? "resolved" : "firing";
}

bool incident_recovered(const Incident *incident) {
    return incident->reason && strcmp(incident->reason, "recovered") == 0;
}

bool incident_overlaps(const Incident *incident, const EpochHeader *epochs) {
    return incident->first_epoch <= epochs->last && (!incident->resolved || incident->last_epoch >= epochs->first);
}

int incidents_note(const IncidentRecord *record, void *context, Error *error) {
    Incidents *incidents = context;
    if (ARRAY_RESERVE(incidents->items, incidents->capacity, incidents->n_items + 1) < 0)
        return error_no_memory(error);
    IncidentEntry entry = {.sequence = record->sequence, .kept = record->span};
    int r = incident_parse(record->json, strlen(record->json), &entry.incident, error);
    if (r < 0) {
        error_prefix(error, "the record of incident %" PRIu64 " is damaged", record->id);
        return r;
    }

    size_t place = incidents->n_items;
    while (place > 0 && incidents->items[place - 1].incident.id >= entry.incident.id)
        place--;
    IncidentEntry *at = &incidents->items[place];
    if (place < incidents->n_items && at->incident.id == entry.incident.id) {
        incident_clear(&at->incident);
        memmove(at, at + 1, (--incidents->n_items - place) * sizeof *at);
    }
    if (incidents->only_firing && entry.incident.resolved) {
        incident_clear(&entry.incident);
        return 0;
    }
    memmove(at + 1, at, (incidents->n_items++ - place) * sizeof *at);
    *at = entry;
    return 0;
}

void incidents_clear(Incidents *incidents) {
    for (size_t i = 0; i < incidents->n_items; i++)
        incident_clear(&incidents->items[i].incident);
    free(incidents->items);
    *incidents = (Incidents){0};
}
