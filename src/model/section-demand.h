/*
 * SECTION_DEMAND: what cpu.stat would have counted under each of a ladder of CPU limits, with periods of 100 ms. Unlike
 * other sections, a cgroup's rows include its descendants, and rows of different cgroups do not make an ancestor's.
 *
 * What happens to a period under one limit happens under all lower ones. So a period counts once in each column, in the
 * row whose `reach` is the number of rungs that it holds for, and a rung's figures are the sum of the rows beyond it.
 *
 * Where a cgroup was throttled, it is not known when the work arrived that it did afterwards. The low columns take it
 * to have come just as it ran, and the high ones as early as the tasks that were held back could have begun it,
 * but for the cgroup's steady use.
 */
#pragma once

#include "model/epoch.h"

enum {
    DEMAND_KEY_CGROUP,
    DEMAND_KEY_REACH
};
enum {
    DEMAND_LOW_PERIODS,
    DEMAND_LOW_THROTTLED,
    DEMAND_HIGH_PERIODS,
    DEMAND_HIGH_THROTTLED,
    DEMAND_THROTTLED_WITH_BURST, /* as the last, with a cpu.max.burst as large as the quota */
    N_DEMAND_VALUES,
};
extern const Schema demand_schema;

#define LIMIT_PERIOD_NS 100000000

/* The ladder is part of the format: from 0.01 to 900 CPUs, in round numbers that are at most a sixth apart from 0.1 on.
 */
#define N_RUNGS 105U
double rung_cpus(unsigned rung);
