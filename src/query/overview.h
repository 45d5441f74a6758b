/* A window at a glance, for the live screen: the cgroup tree in a chosen order, with trends, and the load of each CPU.
 */
#pragma once

#include "query/measure.h"
#include "query/window.h"

#define N_TREND_STEPS 10

typedef enum OverviewOrder {
    OVERVIEW_BY_DELAY,
    OVERVIEW_BY_CPU,
    OVERVIEW_BY_P99,
    OVERVIEW_BY_THROTTLING,
    OVERVIEW_BY_NAME,
    N_OVERVIEW_ORDERS,
} OverviewOrder;

/* Seconds of run delay a second, in equal steps of the window; NAN where nothing was measured. */
typedef struct Trend {
    double steps[N_TREND_STEPS];
} Trend;

/* In seconds a second; NAN for a CPU that was offline. */
typedef struct CpuLoad {
    double busy;
    double waiting;
} CpuLoad;

typedef struct Overview {
    Window window;
    Census census;
    Trend *trends; /* by node */
    CpuLoad *cpus; /* by number */
    size_t n_cpus;
    /* The tree, with each cgroup's children in the chosen order. */
    const CgroupNode **rows;
    size_t n_rows;
} Overview;

/* Where history is coarser than the span, takes the stored epoch around it. -ENODATA if there is nothing near. */
MUST_CHECK int overview_read(History *history, Span span, Overview **ret, Error *error);
Overview *overview_free(Overview *overview);
DEFINE_CLEANUP(Overview *, overview_free);

/* Makes the rows: the cgroups whose path or label contains the filter, in any letter case, and their ancestors. */
MUST_CHECK int overview_arrange(Overview *overview, OverviewOrder order, const char *filter, Error *error);

/* The same measure of the same workload in another window, or NAN; 0 if it did not run then. */
double overview_earlier_value(const Overview *earlier, const CgroupNode *node, Measure measure);
