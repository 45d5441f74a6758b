/*
 * Waits in progress, which no switch shows: the fair tasks that are queued on a CPU.
 *
 * Every 16 ms, a switch looks at the eight that have been queued longest, and books the waits of 16 ms or more as far
 * as they have come. So each part of a long wait falls into its own epoch, and is explained while the timeline and the
 * log of holders still have it in detail. When an epoch closes, a CPU where that is 50 ms behind is visited for up
 * to 64. Tasks of other classes, those that are throttled at the time, and any further ones are booked when they run.
 */
#pragma once

#include "switch-throttle.bpf.h"

#define LONG_WAIT_NS 16000000ULL
#define LONG_WAIT_OVERDUE_NS 50000000ULL
#define QUEUE_WALK_AT_SWITCH 8
#define QUEUE_WALK_AT_VISIT 64

/*
 * The task that follows, or with 0 the first; 0 at the end, and if the list has changed under a walk without the lock.
 * The kernel moves a task to the front of the list when it runs or wakes, so the walk begins at the back.
 */
GLOBAL __u64 queue_next_task(__u64 rq_address, __u64 task_address) {
    __u64 offset = bpf_core_field_offset(struct task_struct, se.group_node);
    __u64 head = rq_address + bpf_core_field_offset(struct rq, cfs_tasks);
    const struct list_head *node = memory_at(task_address ? task_address + offset : head);
    __u64 next = (__u64)BPF_CORE_READ(node, prev);
    const struct task_struct *task = task_at(next - offset);
    return next != head && (__u64)BPF_CORE_READ(task, se.cfs_rq, rq) == rq_address ? next - offset : 0;
}

/* The earliest that a queued task can have begun to wait; 0 if it is running or asleep. */
GLOBAL __u64 queue_waiting_since(const struct cpu_state *state, __u64 task_address) {
    const struct task_struct *task = task_at(task_address);
    __u64 stamp_ns = BPF_CORE_READ(task, sched_info.last_queued);
    if (!state || !stamp_ns || task_address == state->slice.task ||
        (bpf_core_field_exists(task->se.sched_delayed) && BPF_CORE_READ(task, se.sched_delayed)))
        return 0;
    return greatest(stamp_ns, state->late_wakeup_ns[(__u32)BPF_CORE_READ(task, pid) % LATE_WAKEUPS]);
}

static __always_inline struct long_wait *long_wait_at(struct cpu_state *state, __u64 pid) {
    barrier_var(pid);
    return &state->long_waits[pid % LONG_WAITS];
}

/* From when on a task's wait could be booked now; 0 if it cannot be. */
GLOBAL __u64 long_wait_unbooked_since(struct cpu_state *state, __u64 task_address) {
    const struct task_struct *task = task_at(task_address);
    __u64 stamp_ns = queue_waiting_since(state, task_address);
    if (!state || !stamp_ns || stamp_ns != BPF_CORE_READ(task, sched_info.last_queued) ||
        (kernel_has_bandwidth_control() && BPF_CORE_READ(task, se.cfs_rq, throttle_count)))
        return 0;
    const struct long_wait *wait = long_wait_at(state, BPF_CORE_READ(task, pid));
    const struct task_struct *owner = task_at(wait->task);
    bool is_taken = owner && BPF_CORE_READ(owner, sched_info.pcount) == wait->pcount &&
                    (__u64)BPF_CORE_READ(owner, se.cfs_rq, rq) == state->rq;
    if (is_taken)
        return owner == task ? greatest(stamp_ns, wait->until_ns) : 0;
    return greatest(stamp_ns, state->first_seen_ns);
}

/* Makes what is new of a long wait the segment to book. Returns 0 if there is none. */
GLOBAL int long_wait_advance(struct cpu_state *state, __u64 task_address, __u64 now_ns) {
    const struct task_struct *task = task_at(task_address);
    __u64 from_ns = long_wait_unbooked_since(state, task_address);
    if (!state || !from_ns || BPF_CORE_READ(task, sched_info.last_queued) + LONG_WAIT_NS > now_ns || from_ns >= now_ns)
        return 0;
    struct segment *segment = &state->segment;
    segment->task = task_address;
    segment->hash = 0;
    segment->from_ns = segment->awake_ns = segment->ready_ns = from_ns;
    segment->to_ns = now_ns;
    segment->cell_index = cell_claim(state, probe_task_cgroup(task), task_address, CLAIM_WAITED, now_ns - from_ns);
    if (segment->cell_index == NO_ROW)
        return 0;
    segment->is_background = BPF_CORE_READ(task, se.load.weight) <= BACKGROUND_WEIGHT;
    segment->log_number = 0;
    const struct cfs_rq *queue = BPF_CORE_READ(task, se.cfs_rq);
    if (kernel_has_bandwidth_control() && probe_queue_throttled_ns(queue)) {
        segment->log_number = throttle_log_index(state, probe_queue_cgroup(queue)) + 1;
        throttle_log_update(throttle_log_at(state, segment->log_number - 1), task_address, from_ns, now_ns);
    }

    struct long_wait *wait = long_wait_at(state, BPF_CORE_READ(task, pid));
    __u64 pcount = BPF_CORE_READ(task, sched_info.pcount);
    if (wait->task != task_address || wait->pcount != pcount)
        *wait = (struct long_wait){.task = task_address, .pcount = pcount};
    wait->until_ns = now_ns;
    wait->booked_ns += now_ns - from_ns;
    state->holders.until_ns = now_ns;
    return 1;
}

/*
 * Takes what was booked ahead off the segment that ends a wait on this CPU. Returns what is left of that, which
 * happens if the kernel has stamped the task anew.
 */
GLOBAL __u64 long_wait_settle(struct cpu_state *state, __u64 pid, __u64 pcount) {
    struct long_wait *wait = state ? long_wait_at(state, pid) : NULL;
    if (!wait || wait->task != state->segment.task || wait->pcount != pcount)
        return 0;
    struct segment *segment = &state->segment;
    __u64 ns = least(wait->booked_ns, excess(least(wait->until_ns, segment->to_ns), segment->from_ns));
    segment->from_ns += ns;
    segment->awake_ns = greatest(segment->awake_ns, segment->from_ns);
    wait->task = 0;
    return wait->booked_ns - ns;
}
