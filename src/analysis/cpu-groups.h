/* A window's CPUs, grouped by what they share, under the labels of `perf stat --per-core` and its kin. */
#pragma once

#include "base/cpuset.h"
#include "base/quantity.h"
#include "model/section-facts.h"

#define NO_GROUP SIZE_MAX

typedef enum CpuGrouping {
    GROUP_BY_CPU,    /* CPU0 */
    GROUP_BY_CORE,   /* S0-D0-C0 */
    GROUP_BY_CACHE,  /* S0-D0-L3-ID0, the last level */
    GROUP_BY_DIE,    /* S0-D0 */
    GROUP_BY_SOCKET, /* S0 */
    GROUP_BY_NODE,   /* N0 */
    N_CPU_GROUPINGS,
    GROUP_ALL_CPUS = N_CPU_GROUPINGS, /* all together */
} CpuGrouping;

/* "cpu", "core", "cache", "die", "socket" or "node". */
const char *cpu_grouping_name(CpuGrouping grouping);

typedef struct CpuGroup {
    Word label;
    uint32_t place[4]; /* the numbers in the label, with dies counted within their socket; then zeros */
    uint32_t n_cpus;
} CpuGroup;

/* Groups are in the order of their places, and those of two windows with one place are the same. A zeroed CpuGroups is
 * empty. */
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

/* The groups of either window, as the later has them, without their CPUs. Returns 0 or -ENOMEM. */
MUST_CHECK int cpu_groups_unite(const CpuGroups *earlier, const CpuGroups *later, CpuGroups *ret);

/* The index of a CPU's group, and of the group in the same place as another window's; or NO_GROUP. */
size_t cpu_groups_find_cpu(const CpuGroups *groups, uint32_t cpu);
size_t cpu_groups_find(const CpuGroups *groups, const CpuGroup *group);

/* Adds every CPU that the section has a row for. Returns 0 or -ENOMEM. */
MUST_CHECK int section_add_cpus(const Epoch *epoch, Section section, CpuSet *cpus);
