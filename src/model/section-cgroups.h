/*
 * What the switch probe and the cgroup files tell. A cgroup is known by its path, and its rows count its own tasks
 * only: queries add descendants. Rows are sparse, so within a measured section an absent row is zero.
 */
#pragma once

#include "model/cgroup-set.h"
#include "model/epoch.h"

/* The values of SECTION_CGROUPS (by cgroup), SECTION_CELLS (by cgroup and CPU) and, first, of SECTION_CPUS. */
enum {
#define USAGE(field, column, ...) column,
#define FIELD(...)
#include "model/field-table.def"
#undef USAGE
#undef FIELD
    N_USAGE_VALUES,
};
enum {
    CELL_KEY_CGROUP,
    CELL_KEY_CPU
};
extern const Schema cgroups_schema;
extern const Schema cells_schema;

/* SECTION_CPUS has a row for every CPU that was online. */
enum {
    CPUS_ONLINE_NS = N_USAGE_VALUES,
    CPUS_STEAL_NS,
    CPUS_ASLEEP_NS, /* the part of its run delay that is BLAME_ASLEEP */
    N_CPUS_VALUES
};
extern const Schema cpus_schema;

/*
 * SECTION_WAITS, by cgroup: how many waits for a CPU ended, by length. Bucket 0 is below 1024 ns; from there each
 * doubling has two buckets, and the last has no upper end.
 */
#define N_WAIT_BUCKETS 50
enum {
    WAITS_LONGEST_NS,
    WAITS_FIRST_BUCKET,
    N_WAITS_VALUES = WAITS_FIRST_BUCKET + N_WAIT_BUCKETS
};
extern const Schema waits_schema;

/* The length at which a bucket ends; UINT64_MAX for the last. */
uint64_t wait_bucket_end_ns(size_t bucket);

/* The length that this share of a row's waits did not exceed, rounded up to its bucket's end. 0 with no waits. */
uint64_t waits_percentile(const uint64_t *values, double share);

/* SECTION_THROTTLING, by cgroup: cpu.stat's figures for the cgroup's own limit. */
enum {
    THROTTLING_PERIODS,
    THROTTLING_THROTTLED_PERIODS,
    THROTTLING_THROTTLED_NS,
    N_THROTTLING_FIGURES,
    /* What the probe saw of a limit whose cpu.stat is gone, or is that of a v1 cgroup under another path. */
    THROTTLING_UNREAD_NS = N_THROTTLING_FIGURES,
    N_THROTTLING_VALUES
};
extern const Schema throttling_schema;

/* False if so much went unread that the figures would mislead. */
static inline bool throttling_was_read(const uint64_t values[N_THROTTLING_VALUES]) {
    return values[THROTTLING_UNREAD_NS] <= values[THROTTLING_THROTTLED_NS] / 20;
}

/*
 * SECTION_CGROUP_INFO: for active cgroups and their ancestors, unless there is nothing but defaults to tell. The label
 * is the name that people know (a unit, or namespace/pod/container), the workload what stays the same across a
 * deploy; either may be empty.
 */
enum {
    CGROUP_INFO_KEY_CGROUP,
    CGROUP_INFO_KEY_LABEL,
    CGROUP_INFO_KEY_WORKLOAD
};
enum {
    CGROUP_INFO_WEIGHT,   /* on cpu.weight's scale; 0 without the cpu controller */
    CGROUP_INFO_QUOTA_NS, /* 0 without a limit */
    CGROUP_INFO_PERIOD_NS,
    N_CGROUP_INFO_VALUES,
};
extern const Schema cgroup_info_schema;
