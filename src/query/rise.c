#include "query/rise.h"

#include <math.h>
#include <string.h>

#include "query/measure.h"

/* A cause further down cannot make up half of a rise that is worth telling. */
#define N_CAUSES_CONSIDERED 16

static const char *culprit_key(const RiseSide *side, const Cause *cause) {
    const CgroupNode *node = cause->path ? cgroup_tree_find(side->tree, cause->path) : NULL;
    return node ? node_key(node) : cause->path ? cause->path : "";
}

static double rate_of(const RiseSide *side, CauseKind kind, const char *key) {
    double ns = 0;
    for (size_t i = 0; i < side->causes->n_items; i++) {
        const Cause *cause = &side->causes->items[i];
        if (cause->kind == kind && strcmp(culprit_key(side, cause), key) == 0)
            ns += (double)cause->ns;
    }
    return ns / (double)side->covered_ns;
}

static double total_rate(const RiseSide *side) {
    return (double)(side->causes->run_delay_ns - side->causes->by_kind[CAUSE_ASLEEP]) / (double)side->covered_ns;
}

const Cause *rise_main_cause(const RiseSide *before, const RiseSide *after, double *ret_share) {
    if (before->covered_ns == 0 || after->covered_ns == 0 || total_rate(after) < 1.5 * total_rate(before))
        return NULL;
    const Cause *found = NULL;
    *ret_share = 0.5;
    for (size_t i = 0; i < MIN(after->causes->n_items, (size_t)N_CAUSES_CONSIDERED); i++) {
        const Cause *cause = &after->causes->items[i];
        const char *key = culprit_key(after, cause);
        double growth = rate_of(after, cause->kind, key) - rate_of(before, cause->kind, key);
        double share = growth / (total_rate(after) - total_rate(before));
        if (cause->kind != CAUSE_ASLEEP && share > *ret_share) {
            found = cause;
            *ret_share = share;
        }
    }
    *ret_share = fmin(*ret_share, 1);
    return found;
}
