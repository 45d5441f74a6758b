/* A window's CPUs, grouped by what they share, under the labels of `perf stat --per-core` and its kin. */
#pragma once

#include "base/cpuset.h"
#include "base/quantity.h"
#include "model/section-facts.h"

typedef enum CpuGrouping {
    GROUP_BY_CPU,    /* CPU0 */
    GROUP_BY_CORE,   /* S0-D0-C0 */
    GROUP_BY_CACHE,  /* S0-D0-L3-ID0, the last level */
    GROUP_BY_DIE,    /* S0-D0 */
    GROUP_BY_SOCKET, /* S0 */
    GROUP_BY_NODE,   /* N0 */
    N_CPU_GROUPINGS,
} CpuGrouping;

/* "cpu", "core", "cache", "die", "socket" or "node". */
const char *cpu_grouping_name(CpuGrouping grouping);

typedef struct CpuGroup {
    Word label;
    uint32_t place[4]; /* the numbers in the label, with dies counted within their socket; then zeros */
    uint32_t n_cpus;
} CpuGroup;

/* Orders by place. Groups of different windows that compare equal are the same group. */
int cpu_group_compare(const CpuGroup *a, const CpuGroup *b);

/* Groups are in order. A zeroed CpuGroups is empty. */
typedef struct CpuGroups {
    CpuGroup *groups;
    size_t n_groups;
    uint32_t *group_plus_one; /* by CPU */
    size_t n_cpu_slots;
} CpuGroups;

void cpu_groups_clear(CpuGroups *groups);

/*
 * Groups the given CPUs by SECTION_TOPOLOGY, which GROUP_BY_CPU does not need. A CPU that moved counts where it sat
 * longest. Fails with -ENODATA if the topology does not tell where one of them sits.
 */
MUST_CHECK int cpu_groups_build(const Epoch *epoch, const CpuSet *cpus, CpuGrouping grouping, CpuGroups *ret,
                                Error *error);

/* False for a CPU that was not given. */
bool cpu_groups_find(const CpuGroups *groups, uint32_t cpu, size_t *ret_index);

/* Adds every CPU that the section has a row for. Returns 0 or -ENOMEM. */
MUST_CHECK int section_add_cpus(const Epoch *epoch, Section section, CpuSet *cpus);
