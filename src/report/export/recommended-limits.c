#include "report/export/recommended-limits.h"

#include <math.h>

static const MetricFamily family = {"cgroup_recommended_limit_cpus", METRIC_GAUGE,
                                    "The CPU limit under which at most 1% of its periods would have been throttled."};

int exposition_add_limits(Exposition *exposition, const Totals *totals, const Epoch *sum, Error *error) {
    CLEANUP(frame_clear) Frame frame = {0};
    int r = frame_build(&frame, sum, RECOMMENDED_LIMITS_SECTIONS, error);
    if (r < 0)
        return r;
    bool is_begun = false;
    for (const CgroupNode *node = frame.tree.nodes; node < frame.tree.nodes + frame.tree.n_nodes; node++) {
        if (!totals_tracks(totals, node->path))
            continue;
        LimitCurve curve;
        limit_curve_read(&frame, cgroup_alone(node), node, &curve);
        Recommendation advised = limit_recommend(&curve, DEFAULT_THROTTLED_TARGET);
        if (advised.verdict != LIMIT_RECOMMENDED)
            continue;
        if (!is_begun)
            exposition_begin_family(exposition, &family);
        is_begun = true;
        exposition_add_sample(exposition, &family, NULL, (const Label[]){{"cgroup", node->path}, {0}},
                              (uint64_t)llround(100 * advised.cpus));
    }
    return exposition->failed ? error_no_memory(error) : 0;
}
