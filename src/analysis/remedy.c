#include "analysis/remedy.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/blame-text.h"
#include "analysis/cgroup-commands.h"
#include "base/shell.h"
#include "base/text.h"
#include "model/section-facts.h"
#include "window/window.h"

#define DEFAULT_WEIGHT 100
#define MOST_WEIGHT 10000
/* Against a tenth of its weight, a cgroup waits for little more than the rest of a turn, which no weight shortens. */
#define WEIGHT_RATIO 10
/* Less, because a request also reserves room on the node. */
#define POD_REQUEST_RATIO 5

void remedy_clear(Remedy *remedy) {
    buffer_clear(&remedy->advice);
    buffer_clear(&remedy->command);
}

void remedy_say(Remedy *remedy, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    remedy->failed |= (remedy->advice.size > 0 && buffer_printf(&remedy->advice, " ") < 0) ||
                      buffer_vprintf(&remedy->advice, format, arguments) < 0;
    va_end(arguments);
}

void remedy_add_json(const Remedy *remedy, JsonWriter *json) {
    json_add_string(json, "advice", remedy->advice.data);
    json_add_string(json, "command", remedy->command.data);
}

static const char *name_of(const Situation *situation, const char *path) {
    return tree_name_of(&situation->frame->tree, path);
}

static const CgroupNode *node_of(const Situation *situation, const char *path) {
    return cgroup_tree_find(&situation->frame->tree, path);
}

/* With no window, for the one that is explained. */
static void suggest_query(Remedy *remedy, const Situation *situation, const char *query, const char *cgroup,
                          const char *window) {
    if (!situation->source_words || (cgroup && !shell_can_name(cgroup)))
        return;
    Buffer *command = &remedy->command;
    remedy->failed |=
        buffer_printf(command, "perfcmpctl %s %s%s", query,
                      window ?: epochs_option(&situation->frame->epoch->header).text, situation->source_words) < 0 ||
        (cgroup && (shell_add_word(command, "--cgroup") < 0 || shell_add_word(command, cgroup) < 0));
}

/* The scheduler weighs two cgroups by their ancestors at the level where their paths part. */
typedef struct Rivals {
    const CgroupNode *victim; /* NULL where the one lies above the other */
    const CgroupNode *culprit;
} Rivals;

static Rivals rivals_of(const Situation *situation) {
    const CgroupTree *tree = &situation->frame->tree;
    const char *victim = situation->victim, *culprit = situation->cause->path;
    Rivals rivals = {0};
    for (size_t i = 0; victim && culprit && i < tree->n_nodes; i++) {
        const CgroupNode *node = &tree->nodes[i];
        bool holds_victim = cgroup_path_within(victim, node->path);
        if (node->depth == 0 || holds_victim == cgroup_path_within(culprit, node->path))
            continue;
        const CgroupNode **side = holds_victim ? &rivals.victim : &rivals.culprit;
        *side = *side ? *side : node;
    }
    return rivals;
}

/* Setting one turns the cpu controller on for its siblings, which then have the default. */
static uint64_t weight_of(const CgroupNode *node) {
    return node->info[CGROUP_INFO_WEIGHT] ?: DEFAULT_WEIGHT;
}

/* Siblings that want little each get all of it, unless the victim outweighs them together. */
static void advise_raising(Remedy *remedy, const Situation *situation, const CgroupNode *ours, const char *culprits) {
    const CgroupTree *tree = &situation->frame->tree;
    uint64_t theirs = 0;
    for (const CgroupNode *node = tree->nodes; node < tree->nodes + tree->n_nodes; node++)
        if (node != ours && node->parent == ours->parent &&
            frame_row(situation->frame, node)->total.usage[USAGE_CPU_TIME_NS] > 0)
            theirs += cgroup_is_real(node->path) ? weight_of(node) : MOST_WEIGHT; /* a pool may stand for any number */
    uint64_t weight = MIN(WEIGHT_RATIO * MAX(weight_of(ours), theirs), (uint64_t)MOST_WEIGHT);
    if (weight < WEIGHT_RATIO * weight_of(ours) || weight < 3 * theirs) {
        remedy_say(remedy, "Move some of the %s elsewhere, or add CPUs.", culprits);
        return;
    }
    remedy_say(remedy, "Raise the CPU weight of %s to %" PRIu64 ", or move some of the %s elsewhere.",
               cgroup_name(ours), weight, culprits);
    if (strcmp(ours->path, situation->victim) == 0)
        remedy->failed |= command_for_weight(situation->frame->epoch, ours, weight, &remedy->command) < 0;
}

/* A pod's request weighs against other pods only. */
static bool is_pod_among_group(const Situation *situation) {
    const CgroupNode *victim = node_of(situation, situation->victim);
    const CgroupNode *shared =
        cgroup_common_ancestor(victim, cgroup_tree_place(&situation->frame->tree, situation->cause->path).node);
    return shared && shared->parent && cgroup_is_of_pod(victim);
}

static void advise_on_group(Remedy *remedy, const Situation *situation) {
    const Cause *cause = situation->cause;
    const CgroupNode *shared = cgroup_tree_place(&situation->frame->tree, cause->path).node;
    const CgroupNode *ours = node_of(situation, situation->victim);
    while (ours && ours->parent != cgroup_common_ancestor(ours->parent, shared))
        ours = ours->parent;
    if (is_pod_among_group(situation))
        remedy_say(remedy, "Raise the CPU request of %s several times over, or move some of the %s to another node.",
                   name_of(situation, situation->victim), cause->group);
    /* A weight counts among siblings only, and a workload may lie beneath the victim's branch too. */
    else if (ours && ours->parent && ours != cgroup_common_ancestor(ours, shared) &&
             (!cause->workload || ours->parent != shared || strcmp(ours->path, situation->victim) == 0))
        advise_raising(remedy, situation, ours, cause->group);
    else
        remedy_say(remedy, "Move some of the %s elsewhere, or add CPUs.", cause->group);
}

static void advise_on_weights(Remedy *remedy, const Situation *situation, Rivals rivals) {
    const char *name = name_of(situation, situation->cause->path);
    uint64_t ours = weight_of(rivals.victim), theirs = weight_of(rivals.culprit);
    uint64_t lower = MIN(ours, theirs) / WEIGHT_RATIO, higher = MIN(MAX(3 * theirs, 4 * ours), (uint64_t)MOST_WEIGHT);
    bool is_culprit = strcmp(rivals.culprit->path, situation->cause->path) == 0;
    /* Someone chose that, or the kubelet did, so there is no line to paste. */
    bool is_meant =
        (ours < theirs && (ours < DEFAULT_WEIGHT || theirs > DEFAULT_WEIGHT)) || cgroup_is_of_kubelet(rivals.culprit);
    if (is_meant ? higher < theirs + 2 * ours : lower == 0 || theirs * WEIGHT_RATIO <= ours) {
        remedy_say(remedy, "Keep %s and %s on different CPUs. Their weights cannot help further.",
                   name_of(situation, situation->victim), name);
    } else if (is_meant) {
        remedy_say(remedy,
                   "%s has a CPU weight of %" PRIu64 ", against %" PRIu64
                   " for %s. Unless it is meant to give way, raise it to %" PRIu64 ".",
                   cgroup_name(rivals.victim), ours, theirs, cgroup_name(rivals.culprit), higher);
    } else {
        remedy_say(
            remedy, "Lower the CPU weight of %s from %" PRIu64 " to %" PRIu64 " (%s has %" PRIu64 "), or move %s.",
            cgroup_name(rivals.culprit), theirs, lower, cgroup_name(rivals.victim), ours, is_culprit ? "it" : name);
        /* Slowing a whole slice for one of its members, or all system services, is a decision too. */
        if (is_culprit && strcmp(rivals.culprit->path, "/system.slice") != 0)
            remedy->failed |= command_for_weight(situation->frame->epoch, rivals.culprit, lower, &remedy->command) < 0;
    }
}

/* The kubelet makes a pod's weight of its request, and 1 of none. */
static void advise_on_pods(Remedy *remedy, const Situation *situation, Rivals rivals) {
    const char *victim = name_of(situation, situation->victim), *culprit = name_of(situation, situation->cause->path);
    uint64_t ours = weight_of(rivals.victim), theirs = weight_of(rivals.culprit);
    if (rivals.victim == node_of(situation, situation->victim) && cgroup_is_of_pod(rivals.victim->parent))
        remedy_say(remedy, "%s and %s share a pod. Raise the CPU request of the first several times over.", victim,
                   culprit);
    else if (ours == 1)
        remedy_say(remedy, "Give %s a CPU request, or move it or %s to another node.", victim, culprit);
    else if (ours < 2 * theirs && cgroup_is_of_pod(rivals.victim) && cgroup_is_of_pod(rivals.culprit))
        remedy_say(remedy, "Raise the CPU request of %s to %d times that of %s, or move one to another node.", victim,
                   POD_REQUEST_RATIO, culprit);
    else
        remedy_say(remedy, "Move %s or %s to another node.", victim, culprit);
}

static void advise_on_neighbour(Remedy *remedy, const Situation *situation) {
    const Cause *cause = situation->cause;
    bool is_real = cause->path && cgroup_is_real(cause->path);
    Rivals rivals = is_real ? rivals_of(situation) : (Rivals){0};
    if (cause->group && situation->victim &&
        (!rivals.culprit || weight_of(rivals.culprit) == 1 || is_pod_among_group(situation))) {
        advise_on_group(remedy, situation);
    } else if (cause->group && !situation->victim) {
        remedy_say(remedy, "Move some of the %s elsewhere, or add CPUs.", cause->group);
    } else if (!is_real) {
        remedy_say(remedy, "The CPU went to cgroups that are not named here; list the busiest.");
        suggest_query(remedy, situation, "cgroups --sort cpu", NULL, NULL);
    } else if (rivals.victim && rivals.culprit && cgroup_is_of_pod(node_of(situation, cause->path)) &&
               cgroup_is_of_pod(node_of(situation, situation->victim))) {
        advise_on_pods(remedy, situation, rivals);
    } else if (rivals.victim && rivals.culprit) {
        advise_on_weights(remedy, situation, rivals);
    } else {
        remedy_say(remedy, "Move %s to other CPUs.", name_of(situation, cause->path));
    }
}

static void advise_on_limit(Remedy *remedy, const Situation *situation) {
    const CgroupNode *owner = node_of(situation, situation->cause->path);
    if (!owner || !cgroup_is_real(owner->path)) {
        remedy_say(remedy, "Raise the CPU limit of the cgroup or of one above it; see which was throttled.");
        suggest_query(remedy, situation, "limits", NULL, NULL);
        return;
    }
    LimitCurve curve;
    limit_curve_read(situation->frame, cgroup_alone(owner), owner, &curve);
    Recommendation advised = limit_recommend(&curve, DEFAULT_THROTTLED_TARGET);
    Word hit = isnan(curve.throttled_share)
                   ? (Word){""}
                   : word_format(", which it hit in %.0f%% of its periods", 100 * curve.throttled_share);
    const char *name = cgroup_name(owner);
    bool has_other_period =
        owner->info[CGROUP_INFO_PERIOD_NS] < LIMIT_PERIOD_NS && curve.throttled_share > DEFAULT_THROTTLED_TARGET;
    if (curve.limit_cpus == 0 || (advised.cpus <= curve.limit_cpus && !has_other_period)) {
        remedy_say(remedy, "Nothing, if the CPU limit of %s has been raised since, or is hit rarely enough.", name);
        if (advised.verdict == LIMIT_RECOMMENDED && curve.limit_cpus == 0)
            remedy_say(remedy, "It has none now; for this load, %g CPUs would do.", advised.cpus);
        return;
    }
    if (advised.verdict == LIMIT_TOO_SHORT || curve.n_window_periods * DEFAULT_THROTTLED_TARGET < 1) {
        remedy_say(remedy, "Raise the CPU limit of %s%s. This window cannot tell how far.", name, hit.text);
        if (advised.verdict != LIMIT_NOT_MEASURED)
            suggest_query(remedy, situation, "limits", owner->path, "--last 10m");
        return;
    }
    if (advised.verdict == LIMIT_UNBOUNDED)
        remedy_say(remedy, "Remove the CPU limit of %s%s. It took all that it was allowed, so no limit is sure to do.",
                   name, hit.text);
    else if (advised.cpus <= curve.limit_cpus)
        remedy_say(remedy, "Give the CPU limit of %s%s, a period of 100 ms.", name, hit.text);
    else
        remedy_say(remedy, "Raise the CPU limit of %s%s, from %g to %g CPUs.", name, hit.text, curve.limit_cpus,
                   advised.cpus);
    if (!isnan(advised.burst_cpus) && advised.cpus > curve.limit_cpus)
        remedy_say(remedy, "With a cpu.max.burst of the same size, %g would do.", advised.burst_cpus);
    double cpus = advised.verdict == LIMIT_UNBOUNDED ? 0 : fmax(advised.cpus, curve.limit_cpus);
    remedy->failed |= command_for_limit(situation->frame->epoch, owner, cpus, &remedy->command) < 0;
}

/* A process that waited notably, and most behind the one that held the CPU most; or NULL. */
static const TaskShare *rival_process(const Situation *situation) {
    const Causes *causes = situation->causes;
    const Cause *cause = situation->cause;
    uint64_t notable_ns = MIN(causes->run_delay_ns, situation->frame->epoch->header.covered_ns) / 100;
    for (size_t i = 0; cause->tasks.n > 0 && i < causes->waiters.n; i++) {
        const TaskShare *waiter = &causes->waiters.items[i];
        if (waiter->ns >= notable_ns && waiter->culprit_share >= 0.5 &&
            strcmp(waiter->process, waiter->culprit_process) != 0 &&
            strcmp(waiter->culprit_process, cause->tasks.items->process) == 0)
            return waiter;
    }
    return NULL;
}

bool remedy_is_more_cpus(const Situation *situation) {
    return situation->cause->kind == CAUSE_SELF && !cause_realtime_task(situation->cause) && !rival_process(situation);
}

static void advise_on_self(Remedy *remedy, const Situation *situation) {
    const Cause *cause = situation->cause;
    const TaskShare *rival = rival_process(situation);
    if (cause->group)
        remedy_say(remedy, "Move some of the %s elsewhere, or give %s more CPUs.", cause->group,
                   name_of(situation, cause->path));
    else if (rival)
        remedy_say(
            remedy,
            "%s and %s compete within %s, where its CPU weight cannot tell them apart. Run the one that can wait "
            "at nice 19, or on other CPUs.",
            cause->tasks.items->process, rival->process, name_of(situation, cause->path));
    else
        remedy_say(remedy, "Use fewer threads in %s, or give it more CPUs: more are ready at once than can run.",
                   name_of(situation, cause->mostly ?: cause->path));
}

void remedy_for_holdup(Remedy *remedy, Field field) {
    static const char *const advice[N_FIELDS] = {
        [FIELD_BLOCKED_IO] =
            "Look at the disks and at who else uses them (iostat -x, io.stat). More CPU would not help.",
        [FIELD_BLOCKED_MEMORY] =
            "Look at its memory limits and at swapping (memory.high, memory.pressure). More CPU would not help.",
        [FIELD_IRQ] = "Keep interrupts and it on different CPUs: see /proc/interrupts and /proc/irq/*/smp_affinity.",
        [FIELD_STOLEN] = "Move this virtual machine, or give it CPUs of its own. Nothing within it helps.",
    };
    remedy_say(remedy, "%s",
               advice[field]
                   ?: "Unless the work is its own, keep softirqs and it on different CPUs: see /proc/softirqs, "
                      "/proc/irq/*/smp_affinity and, for the network, rps_cpus. No CPU weight or limit helps.");
}

void remedy_for_starving(Remedy *remedy) {
    remedy_say(remedy, "Look for a real-time task that does not sleep (ps -eLo cls,rtprio,psr,pcpu,comm), or for "
                       "kernel code that does not yield.");
}

static void advise_on_root(Remedy *remedy, const Situation *situation) {
    const Cause *cause = situation->cause;
    const TaskShare *task = cause->tasks.n > 0 && cause->tasks.items->ns > cause->ns / 2 ? cause->tasks.items : NULL;
    if (!task) {
        remedy_say(remedy, "Find the kernel threads or tasks of the root cgroup that took the CPU. No weight or limit "
                           "holds them back.");
        suggest_query(remedy, situation, "profile --sort comm", NULL, NULL);
    } else if (task_is_ksoftirqd(task)) {
        remedy_for_holdup(remedy, FIELD_SOFTIRQ);
    } else {
        remedy_say(remedy, "Find what gives %s its work. It is in the root cgroup, which has no weight or limit.",
                   task_name(task->process, task->thread).text);
    }
}

/* Returns whether there is such a culprit. The kernel's own real-time threads need their policy. */
static bool advise_on_realtime(Remedy *remedy, const Cause *cause, bool is_root) {
    const TaskShare *task = cause_realtime_task(cause);
    if (task && is_root && text_after(task->thread, "irq/"))
        remedy_for_holdup(remedy, FIELD_IRQ);
    else if (task && !(is_root && strchr(task->thread, '/')))
        remedy_say(remedy,
                   "Give %s other CPUs, or an ordinary policy (chrt --other) and a low weight. Under %s, no CPU weight "
                   "or limit holds it back.",
                   task_name(task->process, task->thread).text, task->policy);
    else
        return false;
    return true;
}

void remedy_for_cause(Remedy *remedy, const Situation *situation) {
    const Cause *cause = situation->cause;
    const CgroupNode *victim = node_of(situation, situation->victim);
    const char *culprit = cause->mostly ?: cause->path;
    const char *sched_ext = facts_get(situation->frame->epoch, FACT_SCHED_EXT);
    bool is_root = culprit && strcmp(culprit, "/") == 0;
    if (cause_is_deadline(cause))
        remedy_say(remedy, "Nothing, if the task yields when its work is done: that counts as waiting until its next "
                           "period. If it runs out of time, raise its runtime (chrt --deadline).");
    else if (cause->kind == CAUSE_THROTTLED)
        advise_on_limit(remedy, situation);
    else if (victim && waits_by_design(situation->frame, &frame_row(situation->frame, victim)->total))
        remedy_say(remedy, "Nothing: %s has asked to give way, by cpu.idle, SCHED_IDLE or a high nice.",
                   cgroup_name(victim));
    else if (advise_on_realtime(remedy, cause, is_root))
        return;
    else if (is_root)
        advise_on_root(remedy, situation);
    else if (sched_ext && cause->kind == CAUSE_NEIGHBOUR)
        remedy_say(remedy, "Keep the two on different CPUs. Whether CPU weights and limits apply is up to %s.",
                   sched_ext);
    else if (cause->kind == CAUSE_NEIGHBOUR)
        advise_on_neighbour(remedy, situation);
    else if (cause->kind == CAUSE_SELF)
        advise_on_self(remedy, situation);
    else if (cause->kind == CAUSE_IDLE)
        remedy_say(remedy, "Look for what kept a free CPU from it: interrupt work (/proc/softirqs), the throttling of "
                           "real-time tasks, core scheduling, or the queues of sched_ext.");
}
