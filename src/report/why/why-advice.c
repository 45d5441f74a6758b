/* What to try, by the cause that leads. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "report/why/why-write.h"

/* The scheduler weighs two cgroups by their ancestors at the level where their paths part. */
typedef struct Rivals {
    const CgroupNode *victim; /* NULL where the one lies above the other */
    const CgroupNode *culprit;
} Rivals;

/* NULL if no real cgroup stands for those that waited. */
static const char *leading_victim(const Why *why) {
    CgroupSet asked = why->request->cgroups;
    if (asked.n_paths == 1)
        return cgroup_is_pool(asked.paths[0]) ? NULL : asked.paths[0];
    return why_leading_victim(why) || (asked.n_paths > 1 && why->n_victims > 0) ? why->victims[0].node->path : NULL;
}

static Rivals rivals_of(const Why *why, const Cause *cause) {
    const CgroupTree *tree = why_tree(why);
    const char *victim = leading_victim(why);
    Rivals rivals = {0};
    for (size_t i = 0; victim && cause->path && i < tree->n_nodes; i++) {
        const CgroupNode *node = &tree->nodes[i];
        bool holds_victim = cgroup_path_within(victim, node->path);
        if (node->depth == 0 || holds_victim == cgroup_path_within(cause->path, node->path))
            continue;
        const CgroupNode **side = holds_victim ? &rivals.victim : &rivals.culprit;
        *side = *side ? *side : node;
    }
    return rivals;
}

static bool is_pod(const Why *why, const char *path) {
    const CgroupNode *node = cgroup_tree_find(why_tree(why), path);
    return node && text_after(node->workload, "pod:");
}

static bool has_imbalance(const Why *why) {
    return cpuset_count(&why->imbalance.idle) > 0;
}

/* A pod's request weighs against other pods only. */
static bool is_pod_among(const Why *why, const char *victim, const Cause *group) {
    const CgroupNode *shared = cgroup_common_ancestor(cgroup_tree_find(why_tree(why), victim),
                                                      cgroup_tree_place(why_tree(why), group->path).node);
    return shared && shared->parent && is_pod(why, victim);
}

/* Whether lowering one weight holds back all of a group, and spares the victim. */
static bool has_one_weight(const Why *why, const Cause *group) {
    const CgroupNode *rival = cgroup_is_real(group->path) ? rivals_of(why, group).culprit : NULL;
    return rival && rival->info[CGROUP_INFO_WEIGHT] != 1 && !is_pod_among(why, leading_victim(why), group);
}

static int advise_on_group(const Why *why, const Cause *cause, Buffer *advice) {
    const char *victim = leading_victim(why);
    if (is_pod_among(why, victim, cause))
        return buffer_printf(advice, "Raise the CPU request of %s, or move some of the %s to another node.",
                             why_name_of(why, victim), cause->group);

    const CgroupNode *shared = cgroup_tree_place(why_tree(why), cause->path).node;
    const CgroupNode *ours = cgroup_tree_find(why_tree(why), victim);
    while (ours && ours->parent != cgroup_common_ancestor(ours->parent, shared))
        ours = ours->parent;
    /* A weight counts among siblings only, and a workload may lie beneath the victim's branch too. */
    if (ours && ours->parent && ours != cgroup_common_ancestor(ours, shared) &&
        (!cause->workload || ours->parent != shared || strcmp(ours->path, victim) == 0))
        return buffer_printf(advice, "Raise the CPU weight of %s, or move some of the %s elsewhere.", cgroup_name(ours),
                             cause->group);
    return buffer_printf(advice, "Move some of the %s elsewhere, or add CPUs.", cause->group);
}

static int advise_on_neighbour(const Why *why, const Cause *cause, Buffer *advice) {
    if (cause->group && !has_one_weight(why, cause))
        return advise_on_group(why, cause, advice);
    if (!cause->path || !cgroup_is_real(cause->path))
        return buffer_printf(
            advice, "The CPU went to cgroups that are not named here; list the busiest with `perfcmpctl cgroups`.");
    const char *name = why_name_of(why, cause->path);
    if (is_pod(why, cause->path) && is_pod(why, leading_victim(why)))
        return buffer_printf(advice, "Raise the CPU request of %s, or limit %s or move it to another node.",
                             why_name_of(why, leading_victim(why)), name);

    Rivals rivals = rivals_of(why, cause);
    uint64_t theirs = rivals.culprit ? rivals.culprit->info[CGROUP_INFO_WEIGHT] : 0;
    uint64_t ours = rivals.victim ? rivals.victim->info[CGROUP_INFO_WEIGHT] : 0;
    if (theirs == 0 || ours == 0)
        return buffer_printf(advice, "Give %s a CPU limit or a lower CPU weight, or move it elsewhere.", name);
    return buffer_printf(advice,
                         "Lower the CPU weight of %s (%" PRIu64 ", against %" PRIu64 " for %s), or limit or move %s.",
                         why_name_of(why, rivals.culprit->path), theirs, ours, why_name_of(why, rivals.victim->path),
                         strcmp(rivals.culprit->path, cause->path) == 0 ? "it" : name);
}

static int advise_on_limit(const Why *why, const Cause *cause, Buffer *advice) {
    const Culprit *owner = why_culprit(why, cause);
    if (!owner)
        return buffer_printf(
            advice,
            "Raise the CPU limit of the cgroup or of one above it; `perfcmpctl cgroups` shows which was throttled.");
    int r = buffer_printf(advice, "Raise or remove the CPU limit of %s", why_name_of(why, owner->path));
    if (r >= 0 && !isnan(owner->throttled_share))
        r = buffer_printf(advice, ", which it hit in %.0f%% of its periods", 100 * owner->throttled_share);
    bool bursty = owner->cpus < 0.7 * owner->limit_cpus && !why->onset.found;
    if (r >= 0)
        r = buffer_printf(
            advice,
            bursty ? ". On average it stays below the limit, so fewer threads or cpu.max.burst would help too." : ".");
    return r;
}

/* A process that waited notably, and most behind the one that held the CPU most; or NULL. */
static const TaskShare *rival_process(const Why *why, const Cause *cause) {
    const Causes *causes = why_leading_causes(why);
    for (size_t i = 0; cause->tasks.n > 0 && i < causes->waiters.n; i++) {
        const TaskShare *waiter = &causes->waiters.items[i];
        if (waiter->ns >= causes->run_delay_ns / 100 && waiter->culprit_share >= 0.5 &&
            strcmp(waiter->process, waiter->culprit_process) != 0 &&
            strcmp(waiter->culprit_process, cause->tasks.items->process) == 0)
            return waiter;
    }
    return NULL;
}

static int advise_on_self(const Why *why, const Cause *cause, const char *culprit, Buffer *advice) {
    if (cause->group)
        return buffer_printf(advice, "Move some of the %s elsewhere, or give %s more CPUs.", cause->group,
                             why_name_of(why, cause->path));
    const TaskShare *rival = rival_process(why, cause);
    if (rival)
        return buffer_printf(advice,
                             "%s and %s compete within %s, where its CPU weight cannot tell them apart. Run the one "
                             "that can wait at nice 19, or on other CPUs.",
                             cause->tasks.items->process, rival->process, why_name_of(why, cause->path));
    return buffer_printf(advice, "Use fewer threads in %s, or give it more CPUs: more are ready at once than can run.",
                         why_name_of(why, culprit));
}

static int advise_on_holdup(Field field, Buffer *advice) {
    switch (field) {
    case FIELD_BLOCKED_IO:
        return buffer_printf(advice, "Look at the disks and at who else uses them (iostat -x, io.stat); io.max or "
                                     "io.weight can hold that back. More CPU would not help.");
    case FIELD_BLOCKED_MEMORY:
        return buffer_printf(advice, "Look at its memory limits and at swapping (memory.high, memory.events, "
                                     "memory.pressure). More CPU would not help.");
    case FIELD_IRQ:
        return buffer_printf(advice, "Keep interrupts and it on different CPUs: see /proc/interrupts and "
                                     "/proc/irq/*/smp_affinity.");
    case FIELD_STOLEN:
        return buffer_printf(advice, "Move this virtual machine, or give it CPUs of its own. Nothing within it helps.");
    default:
        return buffer_printf(advice,
                             "Unless the work is its own, keep softirqs and it on different CPUs: see /proc/softirqs, "
                             "/proc/irq/*/smp_affinity and, for the network, rps_cpus. No CPU weight or limit helps.");
    }
}

static int advise_on_root(const Cause *cause, Buffer *advice) {
    const TaskShare *task = cause->tasks.n > 0 && cause->tasks.items->ns > cause->ns / 2 ? cause->tasks.items : NULL;
    if (!task)
        return buffer_printf(advice, "Find the kernel threads or tasks of the root cgroup that took the CPU, with "
                                     "`perfcmpctl profile --sort comm`. No weight or limit holds them back.");
    if (task_is_ksoftirqd(task))
        return advise_on_holdup(FIELD_SOFTIRQ, advice);
    return buffer_printf(advice, "Find what gives %s its work. It is in the root cgroup, which has no weight or limit.",
                         task_name(task->process, task->thread).text);
}

static int advise_on_cause(const Why *why, const Cause *cause, Buffer *advice) {
    const char *culprit = cause->mostly ? cause->mostly : cause->path;
    const TaskShare *realtime = cause_realtime_task(cause);
    bool is_root = culprit && strcmp(culprit, "/") == 0;
    /* The kernel's own real-time threads need their policy. */
    if (realtime && is_root && text_after(realtime->thread, "irq/"))
        return advise_on_holdup(FIELD_IRQ, advice);
    if (realtime && !(is_root && strchr(realtime->thread, '/')))
        return buffer_printf(advice,
                             "Give %s an ordinary policy (chrt --other), or other CPUs. Under %s, no CPU weight or "
                             "limit holds it back.",
                             task_name(realtime->process, realtime->thread).text, realtime->policy);
    if (is_root)
        return advise_on_root(cause, advice);
    if (why->sched_ext && cause->kind == CAUSE_NEIGHBOUR)
        return buffer_printf(advice,
                             "Keep the two on different CPUs. Whether CPU weights and limits apply is up to %s.",
                             why->sched_ext);
    switch (cause->kind) {
    case CAUSE_NEIGHBOUR:
        return advise_on_neighbour(why, cause, advice);
    case CAUSE_THROTTLED:
        return advise_on_limit(why, cause, advice);
    case CAUSE_SELF:
        return advise_on_self(why, cause, culprit, advice);
    case CAUSE_IDLE:
        return buffer_printf(advice, "Look for what kept a free CPU from it: interrupt work (/proc/softirqs), the "
                                     "throttling of real-time tasks, core scheduling, or the queues of sched_ext.");
    default:
        return 0;
    }
}

int why_advise(const Why *why, Buffer *advice) {
    if (why->holdup.field != NO_FIELD)
        return advise_on_holdup(why->holdup.field, advice);
    if (!why->measured || why->quiet)
        return 0;
    if (why_starving_leads(why) && why->starving.ns > why->figures.of[FIELD_RUN_DELAY].value / 4)
        return buffer_printf(advice,
                             "Look for a real-time task that does not sleep (ps -eLo cls,rtprio,psr,pcpu,comm), "
                             "or for kernel code that does not yield.");
    const Cause *cause = why->lead;
    if (cause && cause_is_deadline(cause))
        return buffer_printf(advice, "Nothing, if the task yields when its work is done: that counts as waiting until "
                                     "its next period. If it runs out of time, raise its runtime (chrt --deadline).");
    int r = 0;
    if (has_imbalance(why))
        r = buffer_printf(advice, "Let the work use the idle CPUs: check affinity, cpusets and isolcpus.");
    if (r < 0 || !cause || cause->kind == CAUSE_UNATTRIBUTED ||
        (cause->kind == CAUSE_SELF && has_imbalance(why) && !cause_realtime_task(cause) && !rival_process(why, cause)))
        return r;
    if (has_imbalance(why))
        r = buffer_printf(advice, " ");
    return r < 0 ? r : advise_on_cause(why, cause, advice);
}

/* The name of a unit of the system manager, if a shell would take it as one plain word. */
static const char *plain_unit(const char *path) {
    const char *name = path;
    for (const char *slash; (slash = strchr(name + 1, '/')); name = slash)
        if (slash - name < 7 || strncmp(slash - 6, ".slice", 6) != 0)
            return NULL;
    name++;
    const char *suffix = strrchr(name, '.');
    bool is_unit =
        suffix && (strcmp(suffix, ".service") == 0 || strcmp(suffix, ".scope") == 0 || strcmp(suffix, ".slice") == 0);
    size_t n_plain = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.@:-");
    return is_unit && *name != '-' && !name[n_plain] && !strstr(path, "kubepods") ? name : NULL;
}

int why_suggest_command(const Why *why, char **ret) {
    *ret = NULL;
    const Cause *cause = why->measured && !why->quiet && !why->starving.path ? why->lead : NULL;
    const Culprit *culprit = why_culprit(why, cause);
    if (!cause || !culprit || why->holdup.field != NO_FIELD || why->cgroup_holdup.field != NO_FIELD || why->sched_ext ||
        cause_realtime_task(cause) || (cause->group && !has_one_weight(why, cause)))
        return 0;

    const CgroupNode *node = cause->kind == CAUSE_NEIGHBOUR ? rivals_of(why, cause).culprit : NULL;
    /* Slowing a whole slice for one of its members is a decision, not a line to paste. */
    if (node && strcmp(node->path, cause->path) == 0 && plain_unit(node->path) && node->info[CGROUP_INFO_WEIGHT] != 1) {
        uint64_t weight = node->info[CGROUP_INFO_WEIGHT] ? node->info[CGROUP_INFO_WEIGHT] : 100;
        *ret = text_format("systemctl set-property --runtime %s CPUWeight=%" PRIu64, plain_unit(node->path),
                           MAX(weight / 5, (uint64_t)1));
    } else if (cause->kind == CAUSE_THROTTLED && culprit->limit_cpus > 0 && plain_unit(culprit->path))
        *ret = text_format("systemctl set-property --runtime %s CPUQuota=%.0f%%", plain_unit(culprit->path),
                           ceil(200 * culprit->limit_cpus));
    else
        return 0;
    return *ret ? 0 : -ENOMEM;
}
