#include "model/section-cgroups.h"

#include <math.h>

#define USAGE(field, column, id, key, ...) [column] = {(key), MERGE_SUM, (id)},
#define FIELD(...)

static const KeyColumn by_cgroup[] = {{"cgroup", KEY_CGROUP, 1}};
static const KeyColumn by_cpu[] = {{"cpu", KEY_CPU, 1}};
static const KeyColumn by_cgroup_and_cpu[] = {{"cgroup", KEY_CGROUP, 1}, {"cpu", KEY_CPU, 2}};

static const ValueColumn usage_values[N_USAGE_VALUES] = {
#include "model/field-table.def"
};
const Schema cgroups_schema = {.name = "cgroups", SCHEMA_COLUMNS(by_cgroup, usage_values)};
const Schema cells_schema = {.name = "cells", SCHEMA_COLUMNS(by_cgroup_and_cpu, usage_values), .is_detail = true};

static const ValueColumn cpus_values[N_CPUS_VALUES] = {
#include "model/field-table.def" // NOLINT(readability-duplicate-include)
    [CPUS_ONLINE_NS] = {"online_ns", MERGE_SUM, 8},
    [CPUS_STEAL_NS] = {"steal_ns", MERGE_SUM, 9},
    [CPUS_ASLEEP_NS] = {"asleep_ns", MERGE_SUM, 10},
};
const Schema cpus_schema = {.name = "cpus", SCHEMA_COLUMNS(by_cpu, cpus_values)};

/* The buckets are unnamed sums, with the ids 2 to 51. */
static const ValueColumn waits_values[N_WAITS_VALUES] = {[WAITS_LONGEST_NS] = {"longest_ns", MERGE_MAX, 1}};
const Schema waits_schema = {.name = "waits", SCHEMA_COLUMNS(by_cgroup, waits_values)};

static const ValueColumn throttling_values[N_THROTTLING_VALUES] = {{"periods", MERGE_SUM, 1},
                                                                   {"throttled_periods", MERGE_SUM, 2},
                                                                   {"throttled_ns", MERGE_SUM, 3},
                                                                   {"unread_ns", MERGE_SUM, 4}};
const Schema throttling_schema = {.name = "throttling", SCHEMA_COLUMNS(by_cgroup, throttling_values)};

static const KeyColumn info_keys[] = {{"cgroup", KEY_CGROUP, 1}, {"label", KEY_NAME, 2}, {"workload", KEY_NAME, 3}};
static const ValueColumn info_values[N_CGROUP_INFO_VALUES] = {
    {"weight", MERGE_LATEST, 1}, {"quota_ns", MERGE_LATEST, 2}, {"period_ns", MERGE_LATEST, 3}};
const Schema cgroup_info_schema = {.name = "cgroup_info", SCHEMA_COLUMNS(info_keys, info_values)};

uint64_t wait_bucket_end_ns(size_t bucket) {
    if (bucket + 1 >= N_WAIT_BUCKETS)
        return UINT64_MAX;
    return (bucket % 2 ? UINT64_C(1536) : UINT64_C(1024)) << (bucket / 2);
}

uint64_t waits_percentile(const uint64_t *values, double share) {
    const uint64_t *buckets = values + WAITS_FIRST_BUCKET;
    double n_waits = 0;
    for (size_t i = 0; i < N_WAIT_BUCKETS; i++)
        n_waits += (double)buckets[i];
    if (n_waits == 0)
        return 0;

    double rank = fmax(1, ceil(share * n_waits));
    size_t bucket = 0;
    for (double seen = (double)buckets[0]; seen < rank && bucket + 1 < N_WAIT_BUCKETS;)
        seen += (double)buckets[++bucket];
    return MIN(wait_bucket_end_ns(bucket), values[WAITS_LONGEST_NS]);
}
