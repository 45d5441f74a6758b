/* CPUs on which tasks queued while other CPUs had nothing to do. */
#pragma once

#include "analysis/frame.h"
#include "window/window.h"

/* Both sets are empty unless both have members. */
typedef struct Imbalance {
    CpuSet queued;
    CpuSet idle;
    double idle_share; /* of the idle CPUs' time, from 0 to 1 */
} Imbalance;

/*
 * For cgroups, the epoch needs SECTION_CELLS. A CPU counts as idle only if it was busy for
 * less than half as long as the queues lasted, so that a burst on all CPUs in a quiet window is not taken for one.
 * Clear the result after a failure too.
 */
MUST_CHECK int imbalance_find(const Window *window, const Frame *frame, CgroupSet cgroups, Imbalance *ret,
                              Error *error);
void imbalance_clear(Imbalance *imbalance);
