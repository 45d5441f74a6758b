/*
 * Running totals, as Prometheus wants them. Epochs are only ever added, so no series falls. Only the busiest cgroups,
 * and the pairs of workloads with the most blame, have series of their own.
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
    /* The subject is a CPU's number, or ALL_CPUS. */
    FAMILY_CPU_ONLINE,
    FAMILY_CPU_TIME,
    FAMILY_CPU_RUN_DELAY,
    FAMILY_CPU_TIMESLICES,
    FAMILY_CPU_STEAL,
    FAMILY_CPU_IRQ,
    FAMILY_CPU_SOFTIRQ,
    /* The subject is the culprit, and the detail the victim. */
    FAMILY_BLAME,
    /* The subject is a cgroup. */
    FAMILY_CGROUP_INFO,
    FAMILY_FIELDS, /* plus a Field, for each that has a family */
    FAMILY_CGROUP_EVENTS = FAMILY_FIELDS + N_FIELDS,
    FAMILY_CGROUP_SLOTS,
    N_FAMILIES,
} Family;

#define ALL_CPUS "all"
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
    Table seats;       /* who has series: how busy they have been lately, and when last */
    int64_t until_ns;  /* history time */
    size_t n_left_out; /* cgroups that ran in the last addition but have no series */
} Totals;

/* Each kind has a limited number of seats. */
typedef enum SeatKind {
    SEAT_CGROUP,
    SEAT_DETAIL,  /* a cgroup's further series */
    SEAT_PAIR,    /* of a culprit and a victim */
    SEAT_CULPRIT, /* for its victims that have no such seat, as CGROUP_OTHER */
    SEAT_NOT_NEEDED,
} SeatKind;

typedef struct Seat {
    SeatKind kind;
    const char *subject;
    const char *victim; /* NULL or "" but in SEAT_PAIR */
} Seat;

enum {
    SEAT_WEIGHT_NS,
    SEAT_ACTIVE_AT_NS
};

/* Empty totals that begin at this history time. */
void totals_init(Totals *totals, int64_t from_ns);
void totals_clear(Totals *totals);

/* With up to so many cgroups, a scrape has under 2,000 series; with more, in proportion. */
#define LEAST_EXPORT_SCALE 100
#define SERIES_PER_EXPORTED_CGROUP 20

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

/* The seat without which a series goes. */
Seat series_seat(const SeriesKey *key);

MUST_CHECK int totals_give_seat(Totals *totals, Seat seat, uint64_t weight_ns, int64_t active_at_ns);
Seat totals_seat(const Totals *totals, size_t row);

/* The seat's values, or NULL. */
const uint64_t *totals_find_seat(const Totals *totals, Seat seat);

static inline bool totals_have_seat(const Totals *totals, Seat seat) {
    return seat.kind == SEAT_NOT_NEEDED || totals_find_seat(totals, seat);
}
