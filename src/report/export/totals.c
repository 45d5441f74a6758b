#include "report/export/totals.h"

#include "model/section-cgroups.h"

#define STORED_BUCKETS_PER_PART 4

static const KeyColumn series_keys[N_SERIES_KEYS] = {
    {"family", KEY_NUMBER}, {"subject", KEY_NAME}, {"detail", KEY_NAME}, {"part", KEY_NUMBER}};
static const ValueColumn series_values[] = {{"value", MERGE_SUM}};
static const Schema series_schema = {.name = "series", SCHEMA_COLUMNS(series_keys, series_values)};

static const KeyColumn tracked_keys[] = {{"cgroup", KEY_NAME}};
static const ValueColumn tracked_values[] = {{"weight_ns", MERGE_LATEST}, {"active_at_ns", MERGE_LATEST}};
static const Schema tracked_schema = {.name = "tracked", SCHEMA_COLUMNS(tracked_keys, tracked_values)};

uint64_t wait_part_end_ns(uint32_t part) {
    return part + 1 < N_WAIT_PARTS ? wait_bucket_end_ns(((size_t)part + 1) * STORED_BUCKETS_PER_PART) : UINT64_MAX;
}

void totals_init(Totals *totals, int64_t from_ns) {
    *totals = (Totals){.series.schema = &series_schema, .cgroups.schema = &tracked_schema, .until_ns = from_ns};
}

void totals_clear(Totals *totals) {
    names_clear(&totals->names);
    table_clear(&totals->series);
    table_clear(&totals->cgroups);
}

int totals_add_to_series(Totals *totals, const SeriesKey *key, uint64_t value) {
    uint32_t keys[N_SERIES_KEYS] = {[SERIES_KEY_FAMILY] = key->family, [SERIES_KEY_PART] = key->part};
    int r = names_add(&totals->names, key->subject ? key->subject : "", &keys[SERIES_KEY_SUBJECT]);
    if (r >= 0)
        r = names_add(&totals->names, key->detail ? key->detail : "", &keys[SERIES_KEY_DETAIL]);
    if (r >= 0 && key->family == FAMILY_CGROUP_INFO)
        r = names_add(&totals->names, key->workload ? key->workload : "", &keys[SERIES_KEY_PART]);
    return r < 0 ? r : table_merge_row(&totals->series, keys, &value);
}

SeriesKey totals_series_key(const Totals *totals, size_t row) {
    const uint32_t *keys = table_keys(&totals->series, row);
    bool is_info = keys[SERIES_KEY_FAMILY] == FAMILY_CGROUP_INFO;
    return (SeriesKey){
        .family = (Family)keys[SERIES_KEY_FAMILY],
        .subject = names_text(&totals->names, keys[SERIES_KEY_SUBJECT]),
        .detail = names_text(&totals->names, keys[SERIES_KEY_DETAIL]),
        .part = is_info ? 0 : keys[SERIES_KEY_PART],
        .workload = is_info ? names_text(&totals->names, keys[SERIES_KEY_PART]) : NULL,
    };
}

int totals_track(Totals *totals, const char *cgroup, uint64_t weight_ns, int64_t active_at_ns) {
    Name name;
    int r = names_add(&totals->names, cgroup, &name);
    return r < 0 ? r
                 : table_merge_row(&totals->cgroups, KEYS(name), (const uint64_t[]){weight_ns, (uint64_t)active_at_ns});
}

bool totals_tracks(const Totals *totals, const char *cgroup) {
    Name name;
    return names_find(&totals->names, cgroup, &name) && table_find(&totals->cgroups, KEYS(name));
}
