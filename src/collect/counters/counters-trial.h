/*
 * That a group opens proves little: the kernel checks it against an empty PMU, and takes any raw event on trust. Nor
 * does a CPU's model tell how many counters a hypervisor and the watchdog leave. So at the start and at each reload,
 * events are pinned on one CPU for a moment.
 *
 * A group that gets no counters, alone or beside the profile's event, is not opened. An event that should be common but
 * reads 0 while the daemon does some work is dead until it counts again. A group counts between turns if it fits beside
 * the earlier such groups and two spare events. The others are packed into turns. What is on at one time always fits,
 * since the kernel would otherwise rotate it on a timer, which traps in a virtual machine and is outside the budget.
 */
#pragma once

#include "collect/counters/counters-set.h"

typedef struct TrialBench {
    Opener *opener;
    const CpuSet *online;
    const CounterAttributes *sampled; /* the profile's hardware event, for which room is left, or NULL */
} TrialBench;

/* A PlanRequest's `fits`, whose context is a TrialBench. */
MUST_CHECK int trial_group_fits(void *bench, const PlannedGroup *group, Error *error);

/* Chooses the set's stopwatch, without using the PMU. It fails only if the opener does. */
MUST_CHECK int trial_stopwatch(const TrialBench *bench, CounterSet *set, Error *error);

/* Sets no_room and is_dead in each group, and which groups count in and between turns. */
MUST_CHECK int trial_groups(const TrialBench *bench, CounterSet *set, Error *error);
