/*
 * Run delay, as the kernel books it. A wait has one segment for each CPU that the task was queued on. The last segment
 * is known from the task's stamp when it gets the CPU, and an earlier one from the growth of its run delay when it
 * migrates. Each is booked to its CPU when it ends, however many epochs it took. Whole waits fill a histogram.
 *
 * Since Linux 6.12, a sleeper that migrates before its delayed dequeue has its sleep booked as run delay. That time
 * stays in the totals as `asleep`, and is left out of the histogram.
 *
 * Only the time of the host's latest move between cgroups is known, so when moves overlap, a moved task's first wait
 * can be divided at the wrong moment.
 */
#pragma once

#include "switch-tasks.bpf.h"
#include "switch-throttle.bpf.h"

/* When any task last changed its cgroup. */
__u64 last_move_ns;

/* What the kernel has added to the task's run delay, and the switch probe has not booked. */
static __always_inline __u64 task_unbooked_delay_ns(struct task_state *known, const struct task_struct *task) {
    /* A lookup can fail for a moment, and then a wait was booked that the state does not know of. */
    if (known->pcount != task->sched_info.pcount)
        task_state_reset(known, task);
    return excess(task->sched_info.run_delay, known->run_delay_ns);
}

struct segment {
    __u32 cell_index;
    __u64 from_ns;
    __u64 awake_ns; /* the task slept until then */
    __u64 to_ns;
};

/* `log` may be NULL. */
GLOBAL int segment_book(struct cpu_state *state, struct throttle_log *log, const struct segment *segment) {
    if (!state || !segment)
        return 0;
    struct victim victim = {segment->cell_index, SCALE_ONE};
    struct switch_cell *cell = cell_at(segment->cell_index);
    if (!cell)
        return 0;
    cell->run_delay_ns += segment->to_ns - segment->from_ns;
    cell->asleep_ns += segment->awake_ns - segment->from_ns;
    if (log && window_aged(log, 0)->end_ns > segment->awake_ns)
        throttle_blame(&state->timeline, log, &victim, cell, &(struct stretch){segment->awake_ns, segment->to_ns});
    else
        timeline_blame(&state->timeline, &victim, cell, segment->awake_ns, segment->to_ns);
    return 0;
}

/* Leaves the part of a segment that came before the task was moved with its old cgroup. */
GLOBAL int segment_book_before_move(struct cpu_state *state, struct segment *segment, __u64 old_cgroup) {
    __u64 moved_ns = last_move_ns;
    if (!segment || moved_ns <= segment->from_ns || moved_ns > segment->to_ns)
        return 0;
    struct switch_cell *cell = cell_at(cell_claim(state, old_cgroup, 0, CLAIM_WAITED, moved_ns - segment->from_ns));
    if (cell) {
        /* Whether the old cgroup was throttled can no longer be seen, so this part stays unattributed. */
        cell->run_delay_ns += moved_ns - segment->from_ns;
        cell->asleep_ns += least(segment->awake_ns, moved_ns) - segment->from_ns;
    }
    segment->from_ns = moved_ns;
    segment->awake_ns = greatest(segment->awake_ns, moved_ns);
    return 0;
}

/* Books a segment that ends now. Returns how long the task really waited in it. */
static __always_inline __u64 segment_end(struct cpu_state *state, const struct task_struct *task,
                                         struct task_state *known, struct segment *segment) {
    segment->from_ns = least(greatest(segment->from_ns, state->first_seen_ns), segment->to_ns);
    segment->awake_ns = least(greatest(known->late_wakeup_ns, segment->from_ns), segment->to_ns);
    known->late_wakeup_ns = 0;
    if (known->cgroup != task_cgroup(task)) {
        segment_book_before_move(state, segment, known->cgroup);
        known->cgroup = task_cgroup(task);
        known->earlier_segments_ns = 0;
    }
    segment_book(state, throttle_observe(state, task, segment->awake_ns, segment->to_ns), segment);
    return segment->to_ns - segment->awake_ns;
}

/* Bucket 0 is below 1024 ns; from there each doubling has two. */
static __always_inline void wait_count(struct switch_cell *cell, __u64 waited_ns) {
    __u64 rest = waited_ns >> 9;
    __u64 bucket = 0;
#pragma unroll
    for (__u64 shift = 16; shift > 0; shift /= 2)
        if (rest >= 2ULL << shift) {
            rest >>= shift;
            bucket += 2 * shift;
            /* Keeps this a branch: BPF has no conditional move, and imitating one costs more. */
            barrier_var(bucket);
        }
    bucket += rest ? rest - 1 : 0;
    barrier_var(bucket);
    if (likely(bucket < SWITCH_WAIT_BUCKETS))
        cell->waits[bucket]++;
    else
        cell->waits[SWITCH_WAIT_BUCKETS - 1]++;
    if (unlikely(waited_ns > cell->longest_wait_ns))
        cell->longest_wait_ns = waited_ns;
    cell->pcount++;
}

GLOBAL int wait_count_call(struct switch_cell *cell, __u64 waited_ns) {
    if (cell)
        wait_count(cell, waited_ns);
    return 0;
}

static __always_inline void wait_end_any(struct cpu_state *state, struct switch_cell *cell, struct task_struct *task,
                                         struct task_state *known, __u64 now_ns) {
    struct task_state untracked;
    if (!known) {
        state->untracked_waits++;
        known = &untracked;
        task_state_reset(known, task);
    }
    cell->run_delay_ns += task_unbooked_delay_ns(known, task);
    cell->migrations += task->se.nr_migrations - known->migrations;
    known->migrations = task->se.nr_migrations;
    known->run_delay_ns = task->sched_info.run_delay;

    /* A task that was preempted on its way to sleep has no stamp, and the kernel counts no wait. */
    __u64 stamp_ns = task->sched_info.last_queued;
    if (!stamp_ns)
        return;
    struct segment segment = {.cell_index = state->slice.cell_index, .from_ns = stamp_ns, .to_ns = now_ns};
    __u64 waited_ns = segment_end(state, task, known, &segment);
    wait_count_call(cell, known->earlier_segments_ns + waited_ns);
    known->earlier_segments_ns = 0;
    known->run_delay_ns += now_ns - stamp_ns;
    known->pcount++;
}

/* True if nothing has happened to the task since it last ran but sleeping and waiting on this CPU. */
static __always_inline bool task_is_as_it_was(const struct task_state *known, const struct task_struct *task,
                                              __u64 cgroup) {
    return !((known->run_delay_ns ^ task->sched_info.run_delay) | (known->migrations ^ task->se.nr_migrations) |
             (known->cgroup ^ cgroup) | known->late_wakeup_ns);
}

/*
 * The task is about to get the CPU, and the kernel will add the last segment to its totals just after the switch probe.
 * Where switches are frequent enough for their cost to matter, nearly every wait is one segment behind one cgroup.
 */
static __always_inline void wait_end(struct cpu_state *state, __u32 tables, struct task_struct *task, __u64 cgroup,
                                     __u64 now_ns) {
    struct task_state *known = task_state_of(task);
    __u64 stamp_ns = task->sched_info.last_queued;
    state->slice.cell_index = *cell_guess(state, cgroup);
    struct switch_cell *cell = cell_at(state->slice.cell_index);
    if (unlikely(!row_has_key((void *)cell, cgroup, tables))) {
        __u64 waited_ns = stamp_ns ? excess(now_ns, stamp_ns) : 0;
        state->slice.cell_index = cell_claim(state, cgroup, address_of(task), CLAIM_WAITED, waited_ns);
        cell = cell_at(state->slice.cell_index);
        if (!cell)
            return;
    }
    if (unlikely(!known || !task_is_as_it_was(known, task, cgroup) || stamp_ns < state->timeline.since_ns ||
                 stamp_ns > now_ns || task_may_have_been_throttled(state, task, stamp_ns))) {
        wait_end_any(state, cell, task, known, now_ns);
        return;
    }
    __u64 waited_ns = now_ns - stamp_ns;
    known->run_delay_ns += waited_ns;
    known->pcount++;
    cell->run_delay_ns += waited_ns;
    blame_running(&(struct victim){state->slice.cell_index, SCALE_ONE}, cell, state->timeline.running, waited_ns);
    wait_count(cell, waited_ns);
}

/* The task got the CPU unseen, and the kernel has booked its wait. */
static __always_inline void wait_catch_up(struct cpu_state *state, struct task_struct *task) {
    struct task_state *known = task_state_of(task);
    if (!known || task->sched_info.pcount != known->pcount + 1)
        return;
    __u64 delay_ns = excess(task->sched_info.run_delay, known->run_delay_ns);
    struct switch_cell *cell = cell_at(cell_claim(state, task_cgroup(task), address_of(task), CLAIM_WAITED, delay_ns));
    if (!cell)
        return;
    cell->run_delay_ns += delay_ns;
    cell->migrations += task->se.nr_migrations - known->migrations;
    if (known->late_wakeup_ns)
        delay_ns = least(delay_ns, excess(task->sched_info.last_arrival, known->late_wakeup_ns));
    wait_count_call(cell, known->earlier_segments_ns + delay_ns);
    task_state_reset(known, task);
}

/* The task has just been taken off a run queue, whose lock is held, to wait on another. */
static __always_inline void wait_migrate(struct task_struct *task) {
    struct task_state *known = task_state_of(task);
    __u64 segment_ns = known ? task_unbooked_delay_ns(known, task) : 0;
    if (!segment_ns)
        return;
    const struct rq *source = task_rq(task);
    struct cpu_state *state = cpu_state_of(source->cpu);
    __u64 gate;
    if (!state || !state->slice.serial || !gate_try_enter(state, &gate))
        return;
    struct segment segment = {
        .cell_index = cell_claim(state, task_cgroup(task), address_of(task), CLAIM_WAITED, segment_ns),
        .from_ns = excess(source->clock, segment_ns),
        .to_ns = source->clock,
    };
    if (bpf_core_field_exists(task->se.sched_delayed) && task->se.sched_delayed)
        known->late_wakeup_ns = segment.to_ns;
    __u64 waited_ns = segment_end(state, task, known, &segment);
    known->earlier_segments_ns += waited_ns;
    known->run_delay_ns = task->sched_info.run_delay;
    gate_leave(state, gate);
}
