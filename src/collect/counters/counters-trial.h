/*
 * That a group opens proves little: the kernel checks it against an empty PMU, and takes any raw event on trust. So
 * at the start and at each reload, each hardware group is pinned on one CPU for a moment while the daemon does some
 * work. A group that gets no counters is not opened. An event that should be common but reads 0 is dead until it counts
 * again. A group counts all the time if it fits beside the earlier such groups and two spare events.
 */
#pragma once

#include "collect/counters/counters-set.h"

/* Sets never_runs, is_part_time and is_dead in each group. Fails only if the opener does. */
MUST_CHECK int counter_set_trial_open(CounterSet *set, Opener *opener, const CpuSet *online, Error *error);
