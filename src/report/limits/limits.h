/* Workloads with their CPU limits, and the limits that would keep their throttling to a target. */
#pragma once

#include "analysis/cgroup-select.h"
#include "analysis/limit-curve.h"
#include "base/array.h"
#include "output/output.h"
#include "window/window.h"

#define LIMITS_SECTIONS (CURVE_SECTIONS | SECTION_BIT(SECTION_BLAME) | SECTION_BIT(SECTION_CPUS))
#define TRIED_LIMIT 64

typedef struct LimitsRequest {
    const Window *window;
    const char *const *patterns; /* as for cgroup_select() */
    double target;
    double tried_cpus[TRIED_LIMIT];
    size_t n_tried;
} LimitsRequest;

typedef struct LimitRow {
    const CgroupNode *node; /* of a workload, the cgroup that came last */
    CgroupSet replicas;
    double cpus; /* that they used together, on average */
    double limit_cpus;
    double throttled_share;
    Recommendation advised;
    bool is_in_need;
} LimitRow;

/* A zeroed Limits is empty. It borrows the request. */
typedef struct Limits {
    const LimitsRequest *request;
    Frame frame;
    CgroupSelection selection;
    ARRAY_OF(LimitRow) rows; /* those in most need, then those with the most to give back, then the busiest */
} Limits;

/* Fails with -ENODATA, and the reason, if use was not measured by period. Clear them after a failure too. */
MUST_CHECK int limits_build(Limits *limits, const LimitsRequest *request, Error *error);
void limits_clear(Limits *limits);

void limits_write(const Limits *limits, Output *out);

/* One cgroup's curve, as a part of a page. The frame has CURVE_SECTIONS. */
void limits_write_page(const Frame *frame, const CgroupNode *node, Output *out);
