/* One window's counts, added up for each chosen cgroup and each group of CPUs. */
#pragma once

#include "analysis/count-columns.h"
#include "analysis/cpu-groups.h"
#include "analysis/stat-cgroups.h"
#include "model/section-counters.h"

#define COUNT_CELL_LIMIT 2000000
#define NO_ROW SIZE_MAX

typedef enum SmtState {
    SMT_UNKNOWN,
    SMT_OFF,
    SMT_ON,
} SmtState;

/* What the user says about the machine, over what the window does. A zeroed one says nothing. */
typedef struct MachineHints {
    CpuId cpuid;
    SmtState smt;
    const char *pmu_events;
} MachineHints;

/* A zeroed Counts is empty. It must not be moved once built. */
typedef struct Counts {
    const Epoch *epoch;
    bool is_saved; /* by perf stat */
    SmtState smt;
    uint64_t elapsed_ns; /* 0 if it is not known */
    Catalogue catalogue;
    CountColumns columns;

    CpuGrouping grouping;
    CpuGroups cpu_groups; /* with GROUP_ALL_CPUS, one group without a label */
    const StatCgroups *cgroups;
    uint64_t (*cells)[N_COUNT_VALUES];
    /* The time that the probe's and the counters' figures are for, which older history can cut short. */
    uint64_t probe_covered_ns;
    uint64_t counters_covered_ns;
    bool lost_detail;
} Counts;

SectionMask counts_sections(CpuGrouping grouping, bool with_cgroups);

/* What the rows of saved perf output cover; GROUP_ALL_CPUS for any other epoch. */
CpuGrouping counts_own_grouping(const Epoch *epoch);

/* The epoch, which is one of the cgroups' own, is borrowed, as they are. A cgroup includes its descendants. */
MUST_CHECK int counts_build(const Epoch *epoch, const MachineHints *hints, CpuGrouping grouping,
                            const StatCgroups *cgroups, Counts *counts, Error *error);
void counts_clear(Counts *counts);

/* NO_ROW if the window has no such group of CPUs. */
size_t counts_row(const Counts *counts, size_t cgroup, const CpuGroup *cpus);

/* The time that a column's counts are for. */
static inline uint64_t counts_covered_ns(const Counts *counts, const CountColumn *column) {
    return column->probe ? counts->probe_covered_ns : MIN(column->held_ns, counts->counters_covered_ns);
}

static inline const uint64_t *counts_cell(const Counts *counts, size_t row, size_t column) {
    return counts->cells[row * counts->columns.n + column];
}
