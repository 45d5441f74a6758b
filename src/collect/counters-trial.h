/*
 * That a group opens proves little: the kernel checks it against an empty PMU, and takes any raw event on trust. So
 * each hardware group is rehearsed on one CPU before it is used.
 */
#pragma once

#include "collect/counters-set.h"

/* Sets never_runs, is_part_time and is_dead in each group. Fails only if the opener does. */
MUST_CHECK int counter_set_rehearse(CounterSet *set, Opener *opener, const CpuSet *online, Error *error);
