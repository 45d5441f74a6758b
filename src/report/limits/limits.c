#include "report/limits/limits.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "model/section-facts.h"

void limits_clear(Limits *limits) {
    frame_clear(&limits->frame);
    cgroup_selection_clear(&limits->selection);
    free(limits->rows.items);
    *limits = (Limits){0};
}

static int add_row(Limits *limits, const CgroupNode *node, CgroupSet replicas) {
    LimitCurve curve;
    limit_curve_read(&limits->frame, replicas, node, &curve);
    Figures figures = frame_figures(&limits->frame, (Scope){replicas});
    LimitRow row = {
        .node = node,
        .replicas = replicas,
        .cpus = figures_value(&figures, FIELD_CPU_TIME) / NS_PER_SECOND,
        .limit_cpus = curve.limit_cpus,
        .throttled_share = curve.throttled_share,
        .advised = limit_recommend(&curve, limits->request->target),
        .is_in_need = curve.throttled_share > limits->request->target,
    };
    return ARRAY_APPEND(limits->rows, row);
}

/* A sum numbers its names as they first occur. */
static const CgroupNode *last_to_come(const Frame *frame, CgroupSet replicas) {
    const CgroupNode *last = NULL;
    Name latest = 0, name;
    for (size_t i = 0; i < replicas.n_paths; i++) {
        const CgroupNode *node = cgroup_tree_find(&frame->tree, replicas.paths[i]);
        if (node && names_find(&frame->epoch->names, node->path, &name) && name >= latest) {
            latest = name;
            last = node;
        }
    }
    return last;
}

/* A slice that only holds others is no workload until it has a limit. */
static bool is_listed(const Frame *frame, const CgroupNode *node) {
    const FrameRow *row = frame_row(frame, node);
    return row->total.usage[USAGE_CPU_TIME_NS] > 0 &&
           (row->own.usage[USAGE_CPU_TIME_NS] > 0 || *node->workload || cgroup_limit_cpus(node) > 0);
}

static int add_rows(Limits *limits) {
    const Frame *frame = &limits->frame;
    CgroupSet named = limits->selection.named;
    int r = 0;
    for (const CgroupNode *node = frame->tree.nodes; r >= 0 && node < frame->tree.nodes + frame->tree.n_nodes; node++) {
        if (!node->parent || !cgroup_is_real(node->path))
            continue;
        if (named.n_paths > 0) {
            r = cgroup_set_find(named, node->path) ? add_row(limits, node, cgroup_alone(node)) : 0;
            continue;
        }
        CgroupSet replicas = cgroup_workload(&limits->selection, node->path);
        const CgroupNode *last = strcmp(replicas.paths[0], node->path) == 0 ? last_to_come(frame, replicas) : NULL;
        r = last && is_listed(frame, last) ? add_row(limits, last, replicas) : 0;
    }
    return r;
}

static double spare_cpus(const LimitRow *row) {
    return fmax(row->limit_cpus - row->advised.cpus, 0);
}

static int compare_rows(const void *left, const void *right) {
    const LimitRow *a = left, *b = right;
    if (a->is_in_need || b->is_in_need)
        return COMPARE(b->is_in_need, a->is_in_need) ?: COMPARE(b->throttled_share, a->throttled_share) ?: COMPARE(a->node, b->node);
    return COMPARE(spare_cpus(b), spare_cpus(a)) ?: COMPARE(b->cpus, a->cpus) ?: COMPARE(a->node, b->node);
}

int limits_build(Limits *limits, const LimitsRequest *request, Error *error) {
    const Epoch *epoch = request->window->sum;
    *limits = (Limits){request};
    if (cgroups_require(epoch, error) < 0)
        return -ENODATA;
    if (!epoch_measured(epoch, SECTION_DEMAND))
        return error_set(error, ENODATA, "use was not recorded by period in this window: %s",
                         facts_unavailable(epoch, "hook")
                             ?: "that takes epochs of at most 1.3s, and a daemon later than 0.1.0");
    int r = cgroup_select(&limits->selection, &epoch, 1, request->patterns, error);
    if (r >= 0)
        r = frame_build(&limits->frame, epoch, LIMITS_SECTIONS, error);
    if (r < 0)
        return r;
    if (add_rows(limits) < 0)
        return error_no_memory(error);
    if (limits->rows.n == 0 && limits->selection.named.n_paths > 0)
        return error_set(error, ENODATA,
                         "the root cgroup and pools take no limit; name a cgroup that ran in this window");
    ARRAY_SORT(limits->rows.items, limits->rows.n, compare_rows);
    return 0;
}
