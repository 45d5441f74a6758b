/* The figures that comparisons and alert rules speak of, for the host or for cgroups, and how people write them. */
#pragma once

#include "base/quantity.h"
#include "query/blame-text.h"
#include "query/cgroup-select.h"

#define MEASURE_SECTIONS                                                                                               \
    (CGROUP_TREE_SECTIONS | SECTION_BIT(SECTION_BLAME) | SECTION_BIT(SECTION_CPUS) | SECTION_BIT(SECTION_SCHED_CPUS) | \
     SECTION_BIT(SECTION_STARVING))

typedef enum Measure {
    MEASURE_RUN_DELAY, /* less what was really sleep */
    MEASURE_CPU_TIME,
    MEASURE_THROTTLED,
    MEASURE_STEAL,
    MEASURE_PCOUNT,
    MEASURE_SWITCHES,
    MEASURE_MIGRATIONS,
    MEASURE_MAJOR_FAULTS,
    MEASURE_SCHED_COUNT,
    MEASURE_TTWU_COUNT,
    MEASURE_P50,
    MEASURE_P99,
    MEASURE_LONGEST,
    MEASURE_STARVING, /* the longest wait still in progress */
    N_MEASURES,
} Measure;

typedef enum MeasureUnit {
    UNIT_NS_PER_SECOND,
    UNIT_PER_SECOND,
    UNIT_NS,
} MeasureUnit;

typedef struct MeasureInfo {
    const char *name;
    const char *phrase;
    MeasureUnit unit;
    bool host_only;
    double least; /* a smaller change interests nobody */
} MeasureInfo;

extern const MeasureInfo measure_infos[N_MEASURES];

/* By name, in any letter case and with `-`, `_` or a blank between words. The message lists the names. */
MUST_CHECK int measure_parse(const char *text, Measure *ret, Error *error);

/* `200ms/s`, or `20%` of a CPU; `500/s`; `5ms`: whichever suits the measure. */
MUST_CHECK int measure_parse_value(Measure measure, const char *text, double *ret, Error *error);

/* `n/a` for NAN. */
Word measure_format(Measure measure, double value);

/* The same for the amount in a whole window. */
Word measure_format_total(Measure measure, double amount);

/* What the measures are worked out from. Those of cgroups add up. */
typedef struct Figures {
    uint64_t amounts[N_MEASURES];
    uint64_t covered_ns[N_MEASURES];
    uint64_t waits[N_WAITS_VALUES];
    CauseTotals causes;
} Figures;

/* Adds those of another time. */
void figures_add(Figures *into, const Figures *later);

/* In the measure's unit; NAN where it was not measured, as for a percentile of no waits. */
double figures_value(const Figures *figures, Measure measure);

/* The run delay that has one cause, in nanoseconds a second, or NAN. */
double figures_cause_rate(const Figures *figures, CauseKind kind);

/* An epoch, made ready for taking figures from. It borrows the epoch. */
typedef struct Census {
    const Epoch *epoch;
    CgroupTree tree;
    CauseTotals *causes;
} Census;

MUST_CHECK int census_take(const Epoch *epoch, Census *ret, Error *error);
void census_clear(Census *census);

/* With descendants. Starving tasks are left out, as their cgroup may have no node. */
void census_node_figures(const Census *census, const CgroupNode *node, Figures *ret);

/*
 * Of some cgroups (sorted) together, with their descendants; with no paths, of the host, from /proc/schedstat if need
 * be. Steal time is the host's either way.
 */
void census_figures(const Census *census, const char *const *paths, size_t n_paths, Figures *ret);

/* What a cgroup is followed by across deploys: its workload, or else its path. */
static inline const char *node_key(const CgroupNode *node) {
    return *node->workload ? node->workload : node->path;
}
