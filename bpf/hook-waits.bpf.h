/*
 * Run delay, as the kernel books it. A wait has one leg for each CPU that the task was queued on. The last leg is known
 * from the task's stamp when it gets the CPU, and an earlier one from the growth of its run delay when it migrates.
 * Each is booked to its CPU when it ends, however many epochs it took. Whole waits fill a histogram.
 *
 * Since Linux 6.12, a sleeper that migrates before its delayed dequeue has its sleep booked as run delay. That time
 * stays in the totals as `asleep`, and is left out of the histogram.
 *
 * Only the time of the host's latest move between cgroups is known, so when moves overlap, a moved task's first wait
 * can be divided at the wrong moment.
 */
#pragma once

#include "hook-tasks.bpf.h"
#include "hook-throttle.bpf.h"

/* When any task last changed its cgroup. */
__u64 last_move_ns;

/* What the kernel has added to the task's run delay, and the hook has not booked. */
static __always_inline __u64 task_unbooked_delay_ns(struct task_state *known, const struct task_struct *task) {
    /* A lookup can fail for a moment, and then a wait was booked that the state does not know of. */
    if (known->pcount != task->sched_info.pcount)
        task_state_reset(known, task);
    return excess(task->sched_info.run_delay, known->run_delay_ns);
}

struct leg {
    __u64 cgroup;
    __u64 from_ns;
    __u64 awake_ns; /* the task slept until then */
    __u64 to_ns;
};

/* `log` may be NULL. */
GLOBAL int leg_book(struct cpu_state *state, struct throttle_log *log, const struct leg *leg) {
    if (!state || !leg)
        return 0;
    struct victim victim = {.tables = tables_in_use(state), .scale = SCALE_ONE};
    struct hook_cell *cell = cell_find(victim.tables, leg->cgroup, &victim.slot);
    if (!cell)
        return 0;
    cell->run_delay_ns += leg->to_ns - leg->from_ns;
    cell->asleep_ns += leg->awake_ns - leg->from_ns;
    if (log && window_aged(log, 0)->end_ns > leg->awake_ns)
        throttle_blame(&state->timeline, log, &victim, cell, &(struct stretch){leg->awake_ns, leg->to_ns});
    else
        timeline_blame(&state->timeline, &victim, cell, leg->awake_ns, leg->to_ns);
    return 0;
}

/* Leaves the part of a leg that came before the task was moved with its old cgroup. */
GLOBAL int leg_book_before_move(struct cpu_state *state, struct leg *leg, __u64 old_cgroup) {
    __u64 moved_ns = last_move_ns;
    if (!leg || moved_ns <= leg->from_ns || moved_ns > leg->to_ns)
        return 0;
    __u32 slot;
    struct hook_cell *cell = state ? cell_find(tables_in_use(state), old_cgroup, &slot) : NULL;
    if (cell) {
        /* Whether the old cgroup was throttled can no longer be seen, so this part stays unattributed. */
        cell->run_delay_ns += moved_ns - leg->from_ns;
        cell->asleep_ns += least(leg->awake_ns, moved_ns) - leg->from_ns;
    }
    leg->from_ns = moved_ns;
    leg->awake_ns = greatest(leg->awake_ns, moved_ns);
    return 0;
}

/* Books a leg that ends now. Returns how long the task really waited in it. */
static __always_inline __u64 leg_end(struct cpu_state *state, const struct task_struct *task, struct task_state *known,
                                     struct leg *leg) {
    leg->from_ns = least(greatest(leg->from_ns, state->first_seen_ns), leg->to_ns);
    leg->awake_ns = least(greatest(known->late_wakeup_ns, leg->from_ns), leg->to_ns);
    known->late_wakeup_ns = 0;
    if (known->cgroup != leg->cgroup) {
        leg_book_before_move(state, leg, known->cgroup);
        known->cgroup = leg->cgroup;
        known->earlier_legs_ns = 0;
    }
    leg_book(state, throttle_observe(state, task, leg->awake_ns, leg->to_ns), leg);
    return leg->to_ns - leg->awake_ns;
}

/* Bucket 0 is below 1024 ns; from there each doubling has two. */
static __always_inline void wait_count(struct hook_cell *cell, __u64 waited_ns) {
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
    if (likely(bucket < HOOK_WAIT_BUCKETS))
        cell->waits[bucket]++;
    else
        cell->waits[HOOK_WAIT_BUCKETS - 1]++;
    if (unlikely(waited_ns > cell->longest_wait_ns))
        cell->longest_wait_ns = waited_ns;
    cell->pcount++;
}

GLOBAL int wait_count_call(struct hook_cell *cell, __u64 waited_ns) {
    if (cell)
        wait_count(cell, waited_ns);
    return 0;
}

static __always_inline void wait_end_any(struct cpu_state *state, struct hook_cell *cell, struct task_struct *task,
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
    struct leg leg = {.cgroup = task_cgroup(task), .from_ns = stamp_ns, .to_ns = now_ns};
    __u64 waited_ns = leg_end(state, task, known, &leg);
    wait_count_call(cell, known->earlier_legs_ns + waited_ns);
    known->earlier_legs_ns = 0;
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
 * The task is about to get the CPU, and the kernel will add the last leg to its totals just after the hook. Where
 * switches are frequent enough for their cost to matter, nearly every wait is one leg behind one holder.
 */
static __always_inline void wait_end(struct cpu_state *state, __u32 tables, struct task_struct *task, __u64 cgroup,
                                     __u64 now_ns) {
    struct task_state *known = task_state_of(task);
    struct hook_cell *cell = cell_find(tables, cgroup, &state->slice.slot);
    if (unlikely(!cell))
        return;
    __u64 stamp_ns = task->sched_info.last_queued;
    if (unlikely(!known || !task_is_as_it_was(known, task, cgroup) || stamp_ns < state->timeline.since_ns ||
                 stamp_ns > now_ns || task_may_have_been_throttled(state, task, stamp_ns))) {
        wait_end_any(state, cell, task, known, now_ns);
        return;
    }
    __u64 waited_ns = now_ns - stamp_ns;
    known->run_delay_ns += waited_ns;
    known->pcount++;
    cell->run_delay_ns += waited_ns;
    blame_holder(&(struct victim){tables, state->slice.slot, SCALE_ONE}, cell, state->timeline.holder, waited_ns);
    wait_count(cell, waited_ns);
}

/* The task got the CPU unseen, and the kernel has booked its wait. */
static __always_inline void wait_catch_up(struct cpu_state *state, struct task_struct *task) {
    struct task_state *known = task_state_of(task);
    __u32 slot;
    struct hook_cell *cell = cell_find(tables_in_use(state), task_cgroup(task), &slot);
    if (!known || !cell || task->sched_info.pcount != known->pcount + 1)
        return;
    __u64 delay_ns = excess(task->sched_info.run_delay, known->run_delay_ns);
    cell->run_delay_ns += delay_ns;
    cell->migrations += task->se.nr_migrations - known->migrations;
    if (known->late_wakeup_ns)
        delay_ns = least(delay_ns, excess(task->sched_info.last_arrival, known->late_wakeup_ns));
    wait_count_call(cell, known->earlier_legs_ns + delay_ns);
    task_state_reset(known, task);
}

/* The task has just been taken off a run queue, whose lock is held, to wait on another. */
static __always_inline void wait_migrate(struct task_struct *task) {
    struct task_state *known = task_state_of(task);
    __u64 leg_ns = known ? task_unbooked_delay_ns(known, task) : 0;
    if (!leg_ns)
        return;
    const struct rq *source = task_rq(task);
    struct cpu_state *state = cpu_state_of(source->cpu);
    __u64 gate;
    if (!state || !state->slice.serial || !gate_try_enter(state, &gate))
        return;
    struct leg leg = {.cgroup = task_cgroup(task), .from_ns = excess(source->clock, leg_ns), .to_ns = source->clock};
    if (bpf_core_field_exists(task->se.sched_delayed) && task->se.sched_delayed)
        known->late_wakeup_ns = leg.to_ns;
    __u64 waited_ns = leg_end(state, task, known, &leg);
    known->earlier_legs_ns += waited_ns;
    known->run_delay_ns = task->sched_info.run_delay;
    gate_leave(state, gate);
}
