/* Who waited, in the order in which they matter. */
#include <math.h>
#include <string.h>

#include "analysis/blame-groups.h"
#include "analysis/blame-tasks.h"
#include "base/array.h"
#include "report/why/why.h"

int why_explain_scope(const Frame *frame, Scope scope, Causes *causes, Error *error) {
    int r = blame_grouped_causes(frame, scope, causes, error);
    return r < 0 ? r : causes_find_tasks(frame, scope, causes, error);
}

bool why_workload_rose(const Why *why, const CgroupNode *node, Field field, Change *ret) {
    *ret = comparison_of_workload(&why->comparison, cgroup_workload(&why->selection, node->path), field);
    return change_rose(ret, fields[field].least, why->comparison.n_tested);
}

bool why_is_old_replica(const Why *why, const CgroupNode *node) {
    return cgroup_workload(&why->selection, node->path).n_paths >
           cgroup_workload_if_moved(&why->selection, node->path).n_paths;
}

static int compare_victims(const void *left, const void *right) {
    const Victim *a = left, *b = right;
    if (a->by_design != b->by_design)
        return COMPARE(a->by_design, b->by_design);
    if (a->rank != b->rank)
        return COMPARE(b->rank, a->rank);
    double size_a = a->rate - (a->stands_out ? a->rate_before : 0);
    double size_b = b->rate - (b->stands_out ? b->rate_before : 0);
    return size_a != size_b ? COMPARE(size_b, size_a) : strcmp(a->node->path, b->node->path);
}

/* Who waits more because it now does more comes after who waits more for doing the same. */
static Victim victim_of(const Why *why, const CgroupNode *node, uint64_t least_ns) {
    const Sums *own = &frame_row(why_frame(why), node)->own;
    Victim victim = {
        node, .rate = field_value(FIELD_RUN_DELAY, frame_amount_of_node(why_frame(why), node, true, FIELD_RUN_DELAY))};
    Change delay, work;
    victim.stands_out =
        why_workload_rose(why, node, FIELD_RUN_DELAY, &delay) && own->usage[USAGE_RUN_DELAY_NS] >= least_ns;
    /* A new replica takes its share of the workload's past. */
    victim.rate_before = delay.after > 0 ? delay.before * victim.rate / delay.after : delay.before;
    if (why_is_old_replica(why, node)) {
        Amount before;
        frame_amounts(&why->comparison.frames[BASELINE], own_tasks_of(node), &(Field){FIELD_RUN_DELAY}, 1, &before);
        victim.rate_before = field_value(FIELD_RUN_DELAY, before);
        victim.stands_out &= level_rose(victim.rate_before, victim.rate, 0);
    }
    victim.rank = victim.stands_out ? 2U - why_workload_rose(why, node, FIELD_CPU_TIME, &work) : 0;
    const WhyRequest *request = why->request;
    if (cgroup_set_find_outermost(request->first_victims, node->path))
        victim.rank += (cgroup_set_find(request->first_victims, node->path) ? 6U : 3U) +
                       (cgroup_set_find_outermost(request->cgroups, node->path) ? 6U : 0U);
    else
        victim.by_design = waits_by_design(why_frame(why), own);
    return victim;
}

/* The CPUs that it would have kept busy. */
static double demand_of(const Why *why, const Victim *victim) {
    Figures own = why_own_figures(why, victim->node);
    return figures_value(&own, FIELD_CPU_TIME) + victim->rate;
}

static bool is_mainly_behind(const Victim *victim, const Victim *holder) {
    const Cause *cause = causes_main(&victim->causes);
    if (!cause || (cause->kind != CAUSE_NEIGHBOUR && cause->kind != CAUSE_SELF) || !cause->path)
        return false;
    return cause->group ? cgroup_path_within(holder->node->path, cause->path)
                        : strcmp(holder->node->path, cause->path) == 0;
}

/* A hog waits too, and so do the kernel's threads beside any victim; often for longer than the victim does. */
static bool is_bystander(const Why *why, const Victim *first, const Victim *other) {
    if (other->by_design || !other->node->parent || other->rate < WHY_NOTABLE_RATE)
        return false;
    if (!first->node->parent)
        return other->rate >= first->rate / 10 && other->stands_out >= first->stands_out && first->rank < 3;
    double demand = demand_of(why, other);
    return other->rank >= first->rank && other->rate >= demand / 6 && demand_of(why, first) > 1.1 * demand &&
           is_mainly_behind(other, first) && (is_mainly_behind(first, first) || is_mainly_behind(first, other));
}

static void put_victim_first(Why *why) {
    Victim *victims = why->victims;
    for (size_t i = 1; i < why->n_victims; i++)
        if (is_bystander(why, &victims[0], &victims[i])) {
            Victim victim = victims[i];
            memmove(victims + 1, victims, i * sizeof *victims);
            victims[0] = victim;
        }
}

int why_find_victims(Why *why, Error *error) {
    const CgroupTree *tree = why_tree(why);
    AUTO_FREE Victim *all = calloc(tree->n_nodes + 1, sizeof *all);
    if (!all)
        return error_no_memory(error);
    size_t n_all = 0;
    uint64_t imposed_ns = 0;
    for (size_t i = 0; i < tree->n_nodes; i++) {
        const Sums *own = &why_frame(why)->rows[i].own;
        bool is_asked_for = cgroup_set_covers(why->request->cgroups, tree->nodes[i].path);
        if (is_asked_for)
            sum_add(&imposed_ns, tree->nodes[i].is_pool ? own->usage[USAGE_RUN_DELAY_NS] : imposed_wait_ns(own));
        if (own->usage[USAGE_RUN_DELAY_NS] > 0 && !tree->nodes[i].is_pool &&
            (is_asked_for || cgroup_set_find(why->request->first_victims, tree->nodes[i].path)))
            all[n_all++].node = &tree->nodes[i];
    }
    for (size_t i = 0; i < n_all; i++)
        all[i] = victim_of(why, all[i].node, imposed_ns / 50);
    ARRAY_SORT(all, n_all, compare_victims);

    int r = 0;
    for (size_t i = 0; r >= 0 && i < MIN(n_all, (size_t)WHY_VICTIM_LIMIT); i++) {
        Victim *victim = &why->victims[why->n_victims++];
        *victim = all[i];
        r = why_explain_scope(why_frame(why), own_tasks_of(victim->node), &victim->causes, error);
    }
    put_victim_first(why);
    return r;
}
