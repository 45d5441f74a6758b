/*
 * Running totals, as Prometheus wants them. Epochs are only ever added, so no series falls. Only the busiest cgroups
 * have series of their own; the rest still count in their ancestors'.
 */
#pragma once

#include "model/field.h"

#define TOTALS_SECTIONS                                                                                              \
    (ALL_SECTIONS & ~(SECTION_BIT(SECTION_SCHED_DOMAINS) | SECTION_BIT(SECTION_CELLS) |                              \
                      SECTION_BIT(SECTION_COUNT_CELLS) | SECTION_BIT(SECTION_PROFILE) |                              \
                      SECTION_BIT(SECTION_BRANCHES) | SECTION_BIT(SECTION_STARVING) | SECTION_BIT(SECTION_THREADS) | \
                      SECTION_BIT(SECTION_LONGEST_WAITS) | SECTION_BIT(SECTION_DEMAND) | SECTION_BIT(SECTION_STACKS)))

typedef enum Family {
    /* Of the host: no subject. */
    FAMILY_MEASURED,
    FAMILY_CAUSES,
    /* The subject is a CPU's number. */
    FAMILY_CPU_ONLINE,
    FAMILY_CPU_TIME,
    FAMILY_CPU_RUN_DELAY,
    FAMILY_CPU_TIMESLICES,
    FAMILY_CPU_STEAL,
    FAMILY_CPU_IRQ,
    FAMILY_CPU_SOFTIRQ,
    /* The subject is a cgroup. */
    FAMILY_CGROUP_INFO,
    FAMILY_FIELDS, /* plus a Field, for each that has a family */
    FAMILY_CGROUP_EVENTS = FAMILY_FIELDS + N_FIELDS,
    FAMILY_CGROUP_SLOTS,
    N_FAMILIES,
} Family;

#define FAMILY_CGROUP_WAITS (FAMILY_FIELDS + FIELD_LONGEST)

/*
 * The detail is the value of the family's own label, and in FAMILY_CGROUP_INFO the cgroup's label. The part is 0, but
 * in FAMILY_CGROUP_INFO it is the workload's Name, and in FAMILY_CGROUP_WAITS a cumulative bucket or WAIT_SUM_PART.
 */
enum {
    SERIES_KEY_FAMILY,
    SERIES_KEY_SUBJECT,
    SERIES_KEY_DETAIL,
    SERIES_KEY_PART,
    N_SERIES_KEYS
};

/* Every fourth of the stored buckets, from 4 us to 1 s, and one without an end. */
#define N_WAIT_PARTS 11
#define WAIT_SUM_PART N_WAIT_PARTS
uint64_t wait_part_end_ns(uint32_t part);

typedef struct Totals {
    Names names;
    Table series;      /* one value: a count, or nanoseconds */
    Table cgroups;     /* those that have series: how busy they have been lately, and when last */
    int64_t until_ns;  /* history time */
    size_t n_left_out; /* cgroups that ran in the last addition but have no series */
} Totals;

enum {
    TRACKED_WEIGHT_NS,
    TRACKED_ACTIVE_AT_NS
};

/* Empty totals that begin at this history time. */
void totals_init(Totals *totals, int64_t from_ns);
void totals_clear(Totals *totals);

/* Adds a later sum of epochs. After a failure the totals are as they were. */
MUST_CHECK int totals_add(Totals *totals, const Epoch *sum, size_t cgroup_limit, Error *error);

/* Adds to one series. The texts are printable; `workload` is for FAMILY_CGROUP_INFO, and NULL otherwise. */
typedef struct SeriesKey {
    Family family;
    const char *subject;
    const char *detail;
    uint32_t part;
    const char *workload;
} SeriesKey;

MUST_CHECK int totals_add_to_series(Totals *totals, const SeriesKey *key, uint64_t value);
SeriesKey totals_series_key(const Totals *totals, size_t row);

MUST_CHECK int totals_track(Totals *totals, const char *cgroup, uint64_t weight_ns, int64_t active_at_ns);
bool totals_tracks(const Totals *totals, const char *cgroup);
