/* A span of history in steps, for the statistics: every measure of the whole, and two of each chosen workload. */
#pragma once

#include "query/change.h"
#include "query/measure.h"
#include "store/history.h"

/* What is followed for single workloads, whose own tasks alone count, so that a change is not told once per level. */
#define N_WORKLOAD_MEASURES 2
_Static_assert(MEASURE_RUN_DELAY < N_WORKLOAD_MEASURES && MEASURE_CPU_TIME < N_WORKLOAD_MEASURES, "they come first");

#define SERIES_STEP_LIMIT 128

typedef struct SeriesRequest {
    History *history;
    /* Of the span to read: it is read by epoch number if it has them. */
    EpochHeader bounds;
    size_t n_cgroups; /* about how many there are: each step costs by that, so a big host gets fewer */
    /* The whole: these cgroups together, or with none the host. */
    const char *const *paths;
    size_t n_paths;
    /* Optional: the keys (node_key) to follow, and the tree of the whole span, which tells each path's key. */
    const Names *workloads;
    const CgroupTree *tree;
} SeriesRequest;

typedef struct Series {
    Figures total; /* of the whole, over all steps */
    size_t n_steps;
    EpochHeader steps[SERIES_STEP_LIMIT];
    Point whole[N_MEASURES][SERIES_STEP_LIMIT];
    /* By the workload's Name. */
    Point workloads[][N_WORKLOAD_MEASURES][SERIES_STEP_LIMIT];
} Series;

/* The result is one allocation. A history of one epoch gives one step. */
MUST_CHECK int series_read(const SeriesRequest *request, Series **ret, Error *error);
