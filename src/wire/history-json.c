#include "wire/history-json.h"

#include <string.h>

#include "base/text.h"

static void span_to_json(Span span, JsonWriter *json) {
    json_add_i64(json, "start_ns", span.start_ns);
    json_add_i64(json, "end_ns", span.end_ns);
}

static bool span_from_json(json_object *object, Span *ret) {
    return json_member_i64(object, "start_ns", &ret->start_ns) && json_member_i64(object, "end_ns", &ret->end_ns) &&
           ret->start_ns <= ret->end_ns;
}

void outline_to_json(const Outline *outline, JsonWriter *json) {
    json_add_u64(json, "first_epoch", outline->first_epoch);
    json_add_u64(json, "last_epoch", outline->last_epoch);
    json_open_array(json, "stretches");
    for (size_t i = 0; i < outline->n_stretches; i++) {
        json_open_object(json, NULL);
        span_to_json(outline->stretches[i].span, json);
        json_add_i64(json, "wall_start_ns", outline->stretches[i].wall_start_ns);
        json_close(json);
    }
    json_close(json);

    json_open_array(json, "marks");
    for (size_t i = 0; i < outline->n_marks; i++) {
        json_open_object(json, NULL);
        json_add_i64(json, "time_ns", outline->marks[i].time_ns);
        /* The interface has one kind for every start but a boot. The name tells a first start. */
        json_add_u64(json, "kind", outline->marks[i].kind == MARK_START ? MARK_RESTART : outline->marks[i].kind);
        json_add_string(json, "name", outline->marks[i].name);
        json_close(json);
    }
    json_close(json);
}

static int mark_from_json(json_object *object, Mark *ret) {
    uint64_t kind;
    const char *name = json_member_string(object, "name");
    if (!json_member_i64(object, "time_ns", &ret->time_ns) || !json_member_u64(object, "kind", &kind) ||
        kind >= N_MARK_KINDS || !name || !text_is_printable(name, strlen(name)))
        return -EBADMSG;
    ret->kind = kind == MARK_RESTART && strcmp(name, mark_kind_name(MARK_START)) == 0 ? MARK_START : (MarkKind)kind;
    ret->name = strdup(name);
    return ret->name ? 0 : -ENOMEM;
}

static int fill_outline(json_object *object, Outline *outline) {
    json_object *stretches = json_member(object, "stretches", json_type_array);
    json_object *marks = json_member(object, "marks", json_type_array);
    if (!stretches || !marks || !json_member_u64(object, "first_epoch", &outline->first_epoch) ||
        !json_member_u64(object, "last_epoch", &outline->last_epoch))
        return -EBADMSG;

    outline->stretches = calloc(json_length(stretches) + 1, sizeof *outline->stretches);
    outline->marks = calloc(json_length(marks) + 1, sizeof *outline->marks);
    if (!outline->stretches || !outline->marks)
        return -ENOMEM;

    for (; outline->n_stretches < json_length(stretches); outline->n_stretches++) {
        json_object *element = json_object_array_get_idx(stretches, outline->n_stretches);
        Stretch *stretch = &outline->stretches[outline->n_stretches];
        if (!span_from_json(element, &stretch->span) ||
            !json_member_i64(element, "wall_start_ns", &stretch->wall_start_ns))
            return -EBADMSG;
    }
    for (; outline->n_marks < json_length(marks); outline->n_marks++) {
        int r = mark_from_json(json_object_array_get_idx(marks, outline->n_marks), &outline->marks[outline->n_marks]);
        if (r < 0)
            return r;
    }
    return 0;
}

int outline_from_json(json_object *object, Outline *ret, Error *error) {
    Outline outline = {.live = true};
    int r = fill_outline(object, &outline);
    if (r < 0) {
        outline_clear(&outline);
        return error_system(error, r, "cannot read the daemon's outline of its history");
    }
    *ret = outline;
    return 0;
}

void page_request_to_json(const PageRequest *request, JsonWriter *json) {
    const ReadRequest *read = &request->read;
    if (read->first_epoch) {
        json_add_u64(json, "first_epoch", read->first_epoch);
        json_add_u64(json, "last_epoch", MIN(read->last_epoch, (uint64_t)INT64_MAX));
    }
    span_to_json((Span){read->span.start_ns, MAX(read->span.start_ns, read->span.end_ns)}, json);
    json_add_u64(json, "sections", read->sections);
    json_add_i64(json, "step_ns", read->step_ns);
    json_add_u64(json, "format", HISTORY_FORMAT);
    json_add_u64(json, "tier", request->only_tier);
    json_add_u64(json, "after_epoch", request->after_epoch);
    json_add_u64(json, "first_in_sum", request->first_in_sum);
    json_open_array(json, "dictionaries");
    for (size_t i = 0; i < request->n_known_dictionaries; i++)
        json_add_u64(json, NULL, request->known_dictionaries[i]);
    json_close(json);
}

static bool optional_number(json_object *object, const char *key, uint64_t limit, uint64_t *ret) {
    *ret = 0;
    return !json_object_object_get(object, key) || (json_member_u64(object, key, ret) && *ret <= limit);
}

static const char *read_request_from_json(json_object *object, ReadRequest *ret) {
    bool has_span = span_from_json(object, &ret->span);
    if (json_object_object_get(object, "first_epoch")) {
        if (!json_member_u64(object, "first_epoch", &ret->first_epoch) || ret->first_epoch == 0)
            return "first_epoch";
        if (!json_member_u64(object, "last_epoch", &ret->last_epoch))
            return "last_epoch";
    } else if (!has_span) {
        return json_member_i64(object, "start_ns", &ret->span.start_ns) ? "end_ns" : "start_ns";
    }

    uint64_t sections;
    if (!json_member_u64(object, "sections", &sections))
        return "sections";
    ret->sections = sections & (ALL_SECTIONS | BRIEF_BLAME);
    return json_member_i64(object, "step_ns", &ret->step_ns) && ret->step_ns >= 0 ? NULL : "step_ns";
}

const char *page_request_from_json(json_object *object, PageRequest *ret) {
    *ret = (PageRequest){0};
    uint64_t tier;
    if (!optional_number(object, "tier", N_TIERS - 1, &tier))
        return "tier";
    ret->only_tier = (unsigned)tier;
    if (!optional_number(object, "after_epoch", KEY_NUMBER_LIMIT, &ret->after_epoch))
        return "after_epoch";
    if (!optional_number(object, "first_in_sum", KEY_NUMBER_LIMIT, &ret->first_in_sum))
        return "first_in_sum";
    json_object *known = json_member(object, "dictionaries", json_type_array);
    ret->n_known_dictionaries = MIN(json_length(known), (size_t)KNOWN_DICTIONARY_LIMIT);
    for (size_t i = 0; i < ret->n_known_dictionaries; i++)
        ret->known_dictionaries[i] = json_object_get_uint64(json_object_array_get_idx(known, i));
    return read_request_from_json(object, &ret->read);
}

void incident_record_to_json(const IncidentRecord *record, JsonWriter *json) {
    json_open_object(json, NULL);
    json_add_u64(json, "id", record->id);
    json_add_u64(json, "sequence", record->sequence);
    span_to_json(record->span, json);
    json_add_string(json, "json", record->json);
    json_close(json);
}

bool incident_record_from_json(json_object *object, IncidentRecord *ret) {
    ret->json = json_member_string(object, "json");
    return ret->json && json_member_u64(object, "id", &ret->id) &&
           json_member_u64(object, "sequence", &ret->sequence) && span_from_json(object, &ret->span);
}
