/*
 * Long waits still in progress, which no switch can show. When an epoch closes, up to 128 fair tasks queued on each
 * busy CPU are looked at from afar, without any lock. Up to 8 cgroups a CPU are reported, for a task that has waited
 * 250 ms since its last throttle. Real-time tasks, and those that have asked to wait, are passed over.
 */
#pragma once

#include "switch-throttle.bpf.h"

/* The kernel moves a task to the front of its CPU's list when it runs or wakes, so the walk begins at the back. */
#define STARVING_WALK_LIMIT 128

/* Whoever has a tenth of the default weight or less has asked to wait. The kernel keeps shares times 1024. */
#define LIGHT_NICE 10
#define LIGHT_SHARES (102UL * 1024)

GLOBAL int task_has_ordinary_weight(__u64 task_address) {
    const struct task_struct *task = task_at(task_address);
    if (BPF_CORE_READ(task, policy) == SCHED_IDLE || BPF_CORE_READ(task, prio) >= DEFAULT_PRIO + LIGHT_NICE)
        return false;
    const struct task_group *group = BPF_CORE_READ(task, se.cfs_rq, tg);
#pragma nounroll
    for (int depth = 0; depth < CGROUP_DEPTH_LIMIT; depth++) {
        const struct task_group *parent = BPF_CORE_READ(group, parent);
        if (!parent)
            break;
        if (BPF_CORE_READ(group, shares) <= LIGHT_SHARES)
            return false;
        group = parent;
    }
    return true;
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

/* Returns 0 if the task is not on this CPU, which means that the list has changed under the walk. */
GLOBAL int starving_check(struct cpu_state *state, struct switch_report *report, __u64 task_address, __u64 now_ns) {
    const struct task_struct *task = task_at(task_address);
    const struct cfs_rq *queue = BPF_CORE_READ(task, se.cfs_rq);
    if (!state || (__u64)BPF_CORE_READ(queue, rq) != state->rq)
        return 0;
    __u64 stamp_ns = BPF_CORE_READ(task, sched_info.last_queued);
    if (!stamp_ns || stamp_ns + SWITCH_STARVING_NS > now_ns)
        return 1;
    if (bpf_core_field_exists(task->se.sched_delayed) && BPF_CORE_READ(task, se.sched_delayed))
        return 1;
    __u64 woken_ns = state->late_wakeup_ns[(__u32)BPF_CORE_READ(task, pid) % LATE_WAKEUPS];
    __u64 waited_ns = unthrottled_wait_ns(state, queue, greatest(stamp_ns, woken_ns), now_ns);
    if (waited_ns >= SWITCH_STARVING_NS && task_has_ordinary_weight(task_address))
        starving_add(report, probe_task_cgroup(task), waited_ns);
    return 1;
}

GLOBAL int starving_scan(struct cpu_state *state, struct switch_report *report, __u64 now_ns) {
    const struct rq *rq = rq_at(state ? state->rq : 0);
    if (BPF_CORE_READ(rq, nr_running) < 2)
        return 0;
    const struct list_head *head = __builtin_preserve_access_index(&rq->cfs_tasks);
    const struct list_head *node = head;
#pragma nounroll
    for (int i = 0; i < STARVING_WALK_LIMIT; i++) {
        node = BPF_CORE_READ(node, prev);
        __u64 task_address = (__u64)node - bpf_core_field_offset(struct task_struct, se.group_node);
        if (node == head || !starving_check(state, report, task_address, now_ns))
            break;
    }
    return 0;
}
