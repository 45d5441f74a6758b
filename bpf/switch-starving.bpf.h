/*
 * Tasks that starve. When an epoch closes, up to 128 fair tasks queued on each busy CPU are looked at from afar,
 * without any lock. Up to 8 cgroups a CPU are reported, for a task that has waited 250 ms since its last throttle.
 * Real-time tasks, and those that have asked to wait, are passed over.
 */
#pragma once

#include "switch-queue.bpf.h"

#define STARVING_WALK_LIMIT 128

/* A tenth of the default weight. The kernel keeps shares times 1024. */
#define LIGHT_SHARES (102UL * 1024)
#define LIGHT_FACTOR 9

/* Whether it has about a tenth of the mean weight of the others on its queue, or less. */
GLOBAL int entity_is_outweighed(__u64 entity_address) {
    const struct sched_entity *entity = memory_at(entity_address);
    const struct cfs_rq *queue = BPF_CORE_READ(entity, cfs_rq);
    __u64 n_queued =
        bpf_core_field_exists(queue->nr_queued) ? BPF_CORE_READ(queue, nr_queued) : BPF_CORE_READ(queue, nr_running);
    __u64 weight = BPF_CORE_READ(entity, load.weight);
    return n_queued > 1 && weight * LIGHT_FACTOR * (n_queued - 1) <= excess(BPF_CORE_READ(queue, load.weight), weight);
}

/* A low weight alone says nothing: every pod that requests a quarter of a CPU has one. */
GLOBAL int task_has_asked_to_wait(__u64 task_address) {
    const struct task_struct *task = task_at(task_address);
    const struct sched_entity *entity = __builtin_preserve_access_index(&task->se);
    bool is_light = BPF_CORE_READ(task, se.load.weight) <= BACKGROUND_WEIGHT;
#pragma nounroll
    for (int depth = 0; depth < CGROUP_DEPTH_LIMIT && entity; depth++, entity = BPF_CORE_READ(entity, parent)) {
        if (is_light && entity_is_outweighed((__u64)entity))
            return true;
        is_light = BPF_CORE_READ(entity, cfs_rq, tg, shares) <= LIGHT_SHARES;
    }
    return false;
}

/* The part of a wait since the group's last throttle. */
static __always_inline __u64 unthrottled_wait_ns(struct cpu_state *state, const struct cfs_rq *queue, __u64 since_ns,
                                                 __u64 now_ns) {
    if (!kernel_has_bandwidth_control())
        return excess(now_ns, since_ns);
    if (BPF_CORE_READ(queue, throttle_count))
        return 0;
    __u64 cpu_cgroup = probe_queue_cgroup(queue);
    struct throttle_log *log = throttle_log_at(state, throttle_log_index(state, cpu_cgroup));
    if (log->cpu_cgroup != cpu_cgroup)
        return excess(now_ns, since_ns + probe_recent_throttle_ns(queue, excess(now_ns, since_ns)));
    const struct window *last = window_aged(log, 0);
    since_ns = greatest(since_ns, last->end_ns == WINDOW_OPEN ? last->start_ns : last->end_ns);
    return excess(now_ns, since_ns + excess(probe_queue_throttled_ns(queue), log->total_ns));
}

GLOBAL int starving_add(struct switch_report *report, __u64 cgroup, __u64 waited_ns) {
    for (int i = 0; report && i < SWITCH_STARVING_LIMIT; i++) {
        struct switch_starving *entry = &report->starving[i];
        if (!entry->cgroup || entry->cgroup == cgroup) {
            *entry = (struct switch_starving){cgroup, greatest(entry->waited_ns, waited_ns)};
            break;
        }
    }
    return 0;
}

/* Returns whether its wait is overdue for booking. */
GLOBAL int starving_check(struct cpu_state *state, struct switch_report *report, __u64 task_address, __u64 now_ns) {
    const struct task_struct *task = task_at(task_address);
    __u64 since_ns = queue_waiting_since(state, task_address);
    if (!state || !since_ns || since_ns + LONG_WAIT_OVERDUE_NS > now_ns)
        return false;
    __u64 waited_ns = unthrottled_wait_ns(state, BPF_CORE_READ(task, se.cfs_rq), since_ns, now_ns);
    if (waited_ns >= SWITCH_STARVING_NS && !task_has_asked_to_wait(task_address))
        starving_add(report, probe_task_cgroup(task), waited_ns);
    since_ns = long_wait_unbooked_since(state, task_address);
    return since_ns && since_ns + LONG_WAIT_OVERDUE_NS <= now_ns;
}

/* Returns how many waits are overdue for booking. */
GLOBAL int starving_scan(struct cpu_state *state, struct switch_report *report, __u64 now_ns) {
    const struct rq *rq = rq_at(state ? state->rq : 0);
    if (BPF_CORE_READ(rq, nr_running) < 2)
        return 0;
    int n_overdue = 0;
    __u64 task = 0;
#pragma nounroll
    for (int i = 0; i < STARVING_WALK_LIMIT && (task = queue_next_task((__u64)rq, task)); i++)
        n_overdue += starving_check(state, report, task, now_ns);
    return n_overdue;
}
