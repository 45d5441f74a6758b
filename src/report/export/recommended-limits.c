#include "report/export/recommended-limits.h"

#include <math.h>

static double recommended_cpus(const Frame *frame, const CgroupNode *node) {
    LimitCurve curve;
    limit_curve_read(frame, cgroup_alone(node), node, &curve);
    return limit_recommend(&curve, DEFAULT_THROTTLED_TARGET).cpus;
}

static double present_cpus(const Frame *frame, const CgroupNode *node) {
    (void)frame;
    return cgroup_limit_cpus(node);
}

static const struct {
    MetricFamily family;
    double (*cpus)(const Frame *frame, const CgroupNode *node); /* 0 or NAN for none */
} gauges[] = {
    {{"cgroup_limit_cpus", METRIC_GAUGE, "Its own CPU limit."}, present_cpus},
    {{"cgroup_recommended_limit_cpus", METRIC_GAUGE,
      "The CPU limit under which at most 1% of its periods would have been throttled."},
     recommended_cpus},
};

int exposition_add_limits(Exposition *exposition, const Totals *totals, const Epoch *sum, Error *error) {
    CLEANUP(frame_clear) Frame frame = {0};
    int r = frame_build(&frame, sum, RECOMMENDED_LIMITS_SECTIONS, error);
    for (size_t i = 0; r >= 0 && i < N_ELEMENTS(gauges); i++) {
        bool is_begun = false;
        for (const CgroupNode *node = frame.tree.nodes; node < frame.tree.nodes + frame.tree.n_nodes; node++) {
            double cpus = totals_have_seat(totals, (Seat){SEAT_CGROUP, node->path}) ? gauges[i].cpus(&frame, node) : 0;
            if (!(cpus > 0))
                continue;
            if (!is_begun)
                exposition_begin_family(exposition, &gauges[i].family);
            is_begun = true;
            exposition_add_sample(exposition, &gauges[i].family, NULL, (const Label[]){{"cgroup", node->path}, {0}},
                                  (uint64_t)llround(100 * cpus));
        }
    }
    return r >= 0 && exposition->failed ? error_no_memory(error) : r;
}
