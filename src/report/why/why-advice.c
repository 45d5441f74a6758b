/* What to try, by what leads the answer. */
#include "output/window-heading.h"
#include "report/why/why-write.h"

/* NULL if no real cgroup stands for those that waited. */
static const char *leading_victim(const Why *why) {
    CgroupSet asked = why->request->cgroups;
    if (asked.n_paths == 1)
        return cgroup_is_pool(asked.paths[0]) ? NULL : asked.paths[0];
    return why_leading_victim(why) || (asked.n_paths > 1 && why->n_victims > 0) ? why->victims[0].node->path : NULL;
}

static void advise_on_waiting(const Why *why, const Output *out, Remedy *remedy) {
    AUTO_FREE char *words = source_words(out, why->request->window->origin, &remedy->failed);
    Situation situation = {why_frame(why), leading_victim(why), why_leading_causes(why), why->lead, words};
    const CgroupNode *victim = cgroup_tree_find(why_tree(why), situation.victim);
    bool may_spread = cpuset_count(&why->imbalance.idle) > 0 && !(why->lead && why->lead->kind == CAUSE_THROTTLED) &&
                      !(victim && waits_by_design(why_frame(why), &frame_row(why_frame(why), victim)->total));
    if (may_spread)
        remedy_say(remedy, "Let the work use the idle CPUs: check affinity, cpusets and isolcpus.");
    if (why->lead && why->lead->kind != CAUSE_UNATTRIBUTED && !(may_spread && remedy_is_more_cpus(&situation)))
        remedy_for_cause(remedy, &situation);
}

void why_advise(const Why *why, const Output *out, Remedy *remedy) {
    if (why->holdup.field != NO_FIELD)
        remedy_for_holdup(remedy, why->holdup.field);
    else if (!why->measured || why->quiet)
        return;
    else if (why_starving_leads(why) && why->starving.ns > why->figures.of[FIELD_RUN_DELAY].value / 4)
        remedy_for_starving(remedy);
    else
        advise_on_waiting(why, out, remedy);
    /* Something else may matter more. */
    if (why->starving.path || why->cgroup_holdup.field != NO_FIELD)
        buffer_clear(&remedy->command);
}
