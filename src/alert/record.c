#include "alert/record.h"

#include <math.h>
#include <string.h>

#include "alert/findings.h"
#include "base/text.h"

/* Of triggers and of victims. A record with very long names lists fewer, to stay within what the store takes. */
#define LIST_LIMIT 24
#define RECORD_SIZE_LIMIT ((size_t)250 * 1024)

static void add_time(JsonWriter *json, const char *key, bool known, int64_t wall_ns) {
    json_add_measured(json, key, known && wall_ns > 0, (uint64_t)wall_ns);
}

static void add_amount(JsonWriter *json, const char *key, double amount) {
    json_add_u64(json, key, (uint64_t)fmin(round(amount), 0x1p63));
}

/* The host, then those with the highest peaks. Returns how many. */
static size_t choose_triggers(const Parties *parties, size_t limit, Name ret[LIST_LIMIT + 1]) {
    size_t n = 0;
    for (Name name = 0; name < parties->n_items; name++) {
        if (!(parties->items[name].parts & PART_TRIGGER))
            continue;
        size_t at = n;
        for (; at > 0 && ret[at - 1] != NAME_EMPTY && parties->items[ret[at - 1]].peak < parties->items[name].peak;
             at--)
            ret[at] = ret[at - 1];
        ret[at] = name;
        n += n < limit;
    }
    return n;
}

/* Returns the worst value among them. */
static double add_triggers(JsonWriter *json, const Parties *parties, const Rule *rule, size_t limit) {
    double peak = 0;
    for (Name name = 0; name < parties->n_items; name++)
        peak = fmax(peak, parties->items[name].peak);
    Name triggers[LIST_LIMIT + 1];
    size_t n_triggers = choose_triggers(parties, limit, triggers);
    json_open_array(json, "triggers");
    for (size_t i = 0; i < n_triggers; i++) {
        const Party *trigger = &parties->items[triggers[i]];
        json_open_object(json, NULL);
        json_add_string(json, "subject", triggers[i] == NAME_EMPTY ? NULL : names_text(&parties->keys, triggers[i]));
        add_amount(json, "peak", trigger->peak);
        add_amount(json, "threshold", trigger->threshold);
        if (rule->spike > 0)
            add_amount(json, "baseline", trigger->usual);
        else
            json_add_null(json, "baseline");
        json_close(json);
    }
    json_close(json);
    return peak;
}

/* The evidence of a resumed incident lacks its beginning, and may be all calm. */
static int repeat_findings(JsonWriter *json, json_object *firing, Error *error) {
    static const char *const findings[] = {"metric",     "triggers", "victims",  "n_victims",
                                           "covered_ns", "pooled",   "call_path"};
    for (size_t i = 0; i < N_ELEMENTS(findings); i++)
        if (json_object_object_get(firing, findings[i]))
            json_add_tree(json, findings[i], json_object_object_get(firing, findings[i]));
    AUTO_FREE char *summary = text_format("by the time it fired, %s", incident_text(firing, "summary"));
    json_add_string(json, "summary", summary);
    json_add_string(json, "advice", incident_text(firing, "advice"));
    json_add_string(json, "command", incident_text(firing, "command"));
    return summary ? 0 : error_no_memory(error);
}

static int add_findings(JsonWriter *json, const RecordFacts *facts, size_t limit, Error *error) {
    if (facts->course->resumed)
        return repeat_findings(json, facts->course->resumed, error);
    CLEANUP(findings_clear) Findings found = {0};
    int r = findings_make(&found, &facts->course->evidence, facts->rule, facts->course->broken.last, error);
    if (r < 0)
        return r;
    json_add_string(json, "metric", fields[facts->rule->field].metric);
    double peak = add_triggers(json, &facts->course->parties, facts->rule, limit);
    return findings_add_json(&found, peak, !facts->reason, limit, json, error);
}

static int build(const RecordFacts *facts, size_t limit, json_object **ret, Error *error) {
    const Course *course = facts->course;
    const EpochHeader *broken = &course->broken;
    CLEANUP(json_writer_clear) JsonWriter json = {0};
    json_add_u64(&json, "id", course->id);
    json_add_string(&json, "state", facts->reason ? "resolved" : "firing");
    json_add_string(&json, "rule", facts->rule->name);
    json_add_string(&json, "host", *course->host ? course->host : NULL);
    json_add_string(&json, "reason", facts->reason);
    add_time(&json, "time_ns", true, facts->now->wall_end_ns);
    add_time(&json, "start_ns", true, broken->wall_start_ns);
    add_time(&json, "end_ns", facts->reason, broken->wall_end_ns);
    json_add_u64(&json, "first_epoch", broken->first);
    json_add_u64(&json, "last_epoch", broken->last);

    int r = add_findings(&json, facts, limit, error);
    return r < 0 ? r : json_finish(&json, ret, error);
}

int record_report(const RecordFacts *facts, IncidentVisitor report, void *context, Error *error) {
    Span broken = facts->course->broken.span;
    IncidentRecord record = {
        .id = facts->course->id,
        .span = {broken.start_ns - INCIDENT_LEAD_UP_NS, broken.start_ns + MIN(span_length(broken), INCIDENT_KEPT_NS)},
        .goes_on = !facts->reason,
    };
    for (size_t limit = LIST_LIMIT;; limit /= 2) {
        AUTO_JSON json_object *tree = NULL;
        int r = build(facts, limit, &tree, error);
        if (r < 0)
            return r;
        size_t length;
        record.json = json_serialize(tree, &length);
        if (!record.json)
            return error_no_memory(error);
        if (length <= RECORD_SIZE_LIMIT || limit == 1)
            return report(&record, context, error);
    }
}

static int resume_trigger(json_object *trigger, Course *course, Subjects *subjects) {
    const char *key = incident_text(trigger, "subject");
    uint64_t threshold, usual = 0;
    if (!json_member_u64(trigger, "threshold", &threshold))
        return 0;
    json_member_u64(trigger, "baseline", &usual);
    Name name;
    int r = subjects_get(subjects, key ? key : "", &name);
    if (r >= 0)
        subjects->items[name] =
            (Subject){.threshold = (double)threshold, .usual = (double)usual, .is_resumed = true, .course = course};
    return r < 0 ? r : parties_add(&course->parties, key ? key : "", PART_TRIGGER, NULL);
}

int record_resume(const IncidentEntry *entry, Course *course, Subjects *subjects) {
    const Incident *incident = &entry->incident;
    *course = (Course){
        .began_step = 1,
        .id = incident->id,
        .is_firing = true,
        .broken = {incident->first_epoch, incident->last_epoch, .n_epochs = 1,
                   .span = {entry->kept.start_ns + INCIDENT_LEAD_UP_NS, entry->kept.end_ns},
                   .wall_start_ns = incident->start_ns, .wall_end_ns = incident->time_ns},
        .resumed = json_object_get(incident->tree),
    };
    const char *host = incident_text(incident->tree, "host");
    snprintf(course->host, sizeof course->host, "%s", host && strlen(host) < sizeof course->host ? host : "");

    json_object *triggers = json_member(incident->tree, "triggers", json_type_array);
    bool is_limit = incident->cause && strcmp(incident->cause, cause_kind_names[CAUSE_THROTTLED]) == 0;
    int r = parties_add(&course->parties, incident->culprit ?: PARTY_IDLE, is_limit ? PART_LIMIT : PART_HOLDER, NULL);
    for (size_t i = 0; r >= 0 && i < MIN(json_length(triggers), (size_t)LIST_LIMIT); i++)
        r = resume_trigger(json_object_array_get_idx(triggers, i), course, subjects);
    return r;
}
