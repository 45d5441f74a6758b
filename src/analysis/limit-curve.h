/* How often a workload would be throttled under each CPU limit, and the limit to recommend. */
#pragma once

#include "analysis/frame.h"
#include "model/section-demand.h"

#define CURVE_SECTIONS                                                                                   \
    (SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_CGROUP_INFO) | SECTION_BIT(SECTION_THROTTLING) | \
     SECTION_BIT(SECTION_DEMAND))

#define DEFAULT_THROTTLED_TARGET 0.01

typedef struct LimitCurve {
    uint64_t counts[N_RUNGS][N_DEMAND_VALUES];
    double n_window_periods;
    double limit_cpus;        /* its own today; 0 without one */
    double throttled_share;   /* from cpu.stat; NAN without one */
    bool limit_is_comparable; /* cpu.stat counted periods of 100 ms, and nearly all of them */
    bool is_unbounded;        /* it took whatever it was given, throughout */
} LimitCurve;

/* A limit holds each replica by itself, so theirs add up. `node` is the one of them whose limit counts. */
void limit_curve_read(const Frame *frame, CgroupSet replicas, const CgroupNode *node, LimitCurve *ret);

/* Of nr_throttled in nr_periods. All are NAN if it did not run. */
typedef struct Prediction {
    double share;
    double low;
    double high;
} Prediction;

/* Between two rungs it is interpolated. The limit must lie within the ladder. */
Prediction limit_predict(const LimitCurve *curve, double cpus);

typedef enum LimitVerdict {
    LIMIT_RECOMMENDED,
    LIMIT_NOT_MEASURED,
    LIMIT_UNBOUNDED,
    LIMIT_TOO_SHORT, /* it ran in too few periods to tell the target from none */
} LimitVerdict;

typedef struct Recommendation {
    LimitVerdict verdict;
    double cpus; /* NAN unless one is recommended */
    /* A limit that does as well with a cpu.max.burst of the same size, if that is the cheaper cure; else NAN. */
    double burst_cpus;
} Recommendation;

Recommendation limit_recommend(const LimitCurve *curve, double target);

/* A cgroup's own limit in CPUs, or 0. */
double cgroup_limit_cpus(const CgroupNode *node);
