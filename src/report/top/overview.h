/* A window at a glance, for the live screen: the cgroup tree in a chosen order, with trends. */
#pragma once

#include "analysis/series.h"
#include "window/window.h"

#define N_TREND_STEPS 10

typedef struct Overview {
    Window window;
    Frame frame;
    Series trends; /* a line of run delay for each cgroup */
    CpuSet cpus;
    /* The tree, with each cgroup's children in the chosen order. */
    const CgroupNode **rows;
    size_t n_rows;
} Overview;

/* Where history is coarser than the span, takes the stored epoch around it. -ENODATA if there is nothing near. */
MUST_CHECK int overview_read(History *history, Span span, Overview **ret, Error *error);
Overview *overview_free(Overview *overview);
DEFINE_CLEANUP(Overview *, overview_free);

/* Makes the rows: the cgroups whose path or label contains the filter, in any letter case, and their ancestors. */
MUST_CHECK int overview_arrange(Overview *overview, Field order, const char *filter, Error *error);

/* Seconds of run delay a second in one of N_TREND_STEPS equal parts of the window; NAN where nothing was measured. */
double overview_trend(const Overview *overview, const CgroupNode *node, int part);
