/* CPUs on which tasks queued while other CPUs had nothing to do. */
#pragma once

#include "base/cpuset.h"
#include "model/epoch.h"

#define IMBALANCE_SECTIONS (SECTION_BIT(SECTION_CPUS) | SECTION_BIT(SECTION_CELLS) | SECTION_BIT(SECTION_SCHED_CPUS))

/* Both sets are empty unless both have members. */
typedef struct Imbalance {
    CpuSet queued;
    CpuSet idle;
    double idle_share; /* of the idle CPUs' time, from 0 to 1 */
} Imbalance;

/*
 * Looks at the waiting of some cgroups, or with no paths at all of it. A CPU counts as idle only if it was busy for
 * less than half as long as the queues lasted, so that a burst on all CPUs in a quiet window is not taken for one.
 */
MUST_CHECK int imbalance_find(const Epoch *epoch, const char *const *paths, size_t n_paths, Imbalance *ret,
                              Error *error);
void imbalance_clear(Imbalance *imbalance);
