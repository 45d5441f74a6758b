/*
 * Run delay, as the kernel books it. A wait has one segment for each CPU that the task was queued on. The last segment
 * is known from the task's stamp when it gets the CPU, and an earlier one from the growth of its run delay when it
 * migrates. Each is booked to its CPU when it ends, less what was booked while it lasted (switch-queue.bpf.h). Whole
 * waits fill a histogram.
 *
 * Since Linux 6.12, a sleeper that migrates before its delayed dequeue has its sleep booked as run delay. That time
 * stays in the totals as `asleep`, and is left out of the histogram.
 *
 * Only the time of the host's latest move between cgroups is known, so when moves overlap, a moved task's first wait
 * can be divided at the wrong moment. A part that is booked while the wait lasts goes to the cgroup of that moment.
 */
#pragma once

#include "switch-blocked.bpf.h"
#include "switch-frozen.bpf.h"
#include "switch-periods.bpf.h"
#include "switch-queue.bpf.h"
#include "switch-threads.bpf.h"

/* When any task last changed its cgroup. */
__u64 last_move_ns;

/* What the kernel has added to the task's run delay, and the switch probe has not booked. */
static __always_inline __u64 task_unbooked_delay_ns(struct task_state *known, const struct task_struct *task) {
    /* A lookup can fail for a moment, and then a wait was booked that the state does not know of. */
    if (known->pcount != task->sched_info.pcount)
        task_state_reset(known, task);
    return excess(task->sched_info.run_delay, known->run_delay_ns);
}

GLOBAL int segment_book_periods(struct cpu_state *state, struct switch_cell *cell, struct throttle_log *log) {
#pragma nounroll
    for (__u64 age = 0; state && log && age < THROTTLE_WINDOWS; age++) {
        const struct window *window = window_aged(log, age);
        if (window->end_ns <= state->segment.ready_ns)
            break;
        periods_add_stretch(state, cell, greatest(window->start_ns, state->segment.ready_ns),
                            least(window->end_ns, state->segment.to_ns), true);
    }
    return 0;
}

GLOBAL int segment_book_cgroups(struct cpu_state *state) {
    struct switch_cell *cell = state ? cell_at(state->segment.cell_index) : NULL;
    if (!cell)
        return 0;
    const struct segment *segment = &state->segment;
    struct victim victim = {segment->cell_index, SCALE_ONE};
    cell->run_delay_ns += segment->to_ns - segment->from_ns;
    cell->asleep_ns += segment->awake_ns - segment->from_ns;
    cell->deadline_ns += segment->ready_ns - segment->awake_ns;
    if (segment->is_background)
        cell->background_ns += segment->to_ns - segment->awake_ns;
    struct throttle_log *log = throttle_log_at(state, segment->log_number - 1);
    if (segment->log_number && window_aged(log, 0)->end_ns > segment->ready_ns) {
        throttle_blame(&state->timeline, log, &victim, cell, &(struct stretch){segment->ready_ns, segment->to_ns});
        segment_book_periods(state, cell, log);
    } else {
        timeline_blame(&state->timeline, &victim, cell, segment->ready_ns, segment->to_ns);
    }
    return 0;
}

/* Only a program itself can call this: beneath a function, the calls would go deeper than the verifier allows. */
static __always_inline void segment_book(struct cpu_state *state) {
    const struct segment *segment = &state->segment;
    segment_book_cgroups(state);
    if (segment->ready_ns < state->holders.until_ns || segment->to_ns > state->slice.began_ns || segment->log_number ||
        segment->ready_ns > segment->awake_ns)
        threads_book(state);
}

/* Leaves the part of the segment that came before the task was moved with its old cgroup. */
GLOBAL int segment_book_before_move(struct cpu_state *state, __u64 old_cgroup) {
    __u64 moved_ns = last_move_ns;
    if (!state || moved_ns <= state->segment.from_ns || moved_ns > state->segment.to_ns)
        return 0;
    struct segment *segment = &state->segment;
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

/*
 * Books the segment that ends a task's wait on this CPU; the caller gives its cell and both ends. `restamped_ns` is
 * what the kernel booked of the wait before that, for causes unknown. Returns since when the task really waited.
 */
static __always_inline __u64 segment_end(struct cpu_state *state, const struct task_struct *task,
                                         struct task_state *known, __u64 restamped_ns) {
    struct segment *segment = &state->segment;
    segment->task = address_of(task);
    segment->hash = 0;
    segment->is_background = task->se.load.weight <= BACKGROUND_WEIGHT;
    segment->from_ns = least(greatest(segment->from_ns, state->first_seen_ns), segment->to_ns);
    segment->awake_ns = least(greatest(known->late_wakeup_ns, segment->from_ns), segment->to_ns);
    known->late_wakeup_ns = 0;
    __u64 since_ns = segment->awake_ns;
    if (restamped_ns + segment->to_ns - segment->from_ns >= LONG_WAIT_NS)
        restamped_ns = excess(restamped_ns, long_wait_settle(state, task->pid, known->pcount));
    struct switch_cell *cell = restamped_ns ? cell_at(segment->cell_index) : NULL;
    if (cell)
        cell->run_delay_ns += restamped_ns;
    if (known->cgroup != task_cgroup(task)) {
        segment_book_before_move(state, known->cgroup);
        known->cgroup = task_cgroup(task);
        known->earlier_segments_ns = 0;
        since_ns = segment->awake_ns;
    }
    segment->ready_ns = segment->awake_ns;
    /* A deadline task gets its budget when a period begins. */
    if (task->prio < 0)
        segment->ready_ns =
            least(greatest(task->dl.deadline - task->dl.dl_deadline, segment->awake_ns), segment->to_ns);
    segment->log_number = throttle_observe(state, task, segment->awake_ns, segment->to_ns);
    segment_book(state);
    return since_ns;
}

/* Books the long waits on this CPU as far as they have come. A slice must just have begun. */
static __always_inline void long_waits_book(struct cpu_state *state, int limit, __u64 now_ns) {
    state->long_waits_due_ns = now_ns + LONG_WAIT_NS;
    __u64 task = 0;
#pragma nounroll
    for (int i = 0; i < limit && (task = queue_next_task(state->rq, task)); i++)
        if (long_wait_advance(state, task, now_ns)) {
            segment_book_cgroups(state);
            threads_book(state);
        }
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

/* The segment was the last of a wait, which had been on this CPU since `since_ns`. */
GLOBAL int wait_finish(struct cpu_state *state, struct task_state *known, __u64 since_ns, __u64 hidden_ns,
                       __u64 now_ns) {
    struct switch_cell *cell = state && known ? cell_at(state->segment.cell_index) : NULL;
    if (!cell)
        return 0;
    __u64 began_ns = since_ns - known->earlier_segments_ns;
    __u64 waited_ns = state->segment.to_ns - began_ns + hidden_ns;
    __u64 throttled_ns = least(known->earlier_throttled_ns, known->earlier_segments_ns);
    known->earlier_segments_ns = known->earlier_throttled_ns = 0;
    wait_count(cell, waited_ns);
    block_end(cell, known, began_ns);
    if (waited_ns < LEAST_LONGEST_WAIT_NS ||
        (known->record_serial == state->close_serial && waited_ns <= known->record_ns))
        return 0;
    known->record_serial = state->close_serial;
    known->record_ns = waited_ns;
    return longest_note(state, waited_ns, now_ns - began_ns + hidden_ns, since_ns, throttled_ns);
}

static __always_inline void wait_end_any(struct cpu_state *state, struct switch_cell *cell, struct task_struct *task,
                                         struct task_state *known, __u64 hidden_ns, __u64 now_ns) {
    if (!known) {
        state->untracked_waits++;
        known = &state->untracked;
        task_state_reset(known, task);
    }
    __u64 restamped_ns = task_unbooked_delay_ns(known, task);
    cell->migrations += task->se.nr_migrations - known->migrations;
    known->migrations = task->se.nr_migrations;
    known->run_delay_ns = task->sched_info.run_delay;

    /* A task that was preempted on its way to sleep has no stamp, and the kernel counts no wait. */
    __u64 stamp_ns = task->sched_info.last_queued;
    if (!stamp_ns) {
        cell->run_delay_ns += restamped_ns;
        block_end(cell, known, now_ns);
        return;
    }
    state->segment.cell_index = state->slice.cell_index;
    state->segment.from_ns = stamp_ns;
    state->segment.to_ns = now_ns;
    wait_finish(state, known, segment_end(state, task, known, restamped_ns), hidden_ns, now_ns);
    known->run_delay_ns += now_ns - task->sched_info.last_queued;
    known->pcount++;
}

/* True if nothing has happened to the task since it last ran but sleeping and waiting on this CPU. */
static __always_inline bool task_is_as_it_was(const struct task_state *known, const struct task_struct *task,
                                              __u64 cgroup) {
    return !((known->run_delay_ns ^ task->sched_info.run_delay) | (known->migrations ^ task->se.nr_migrations) |
             (known->cgroup ^ cgroup) | known->late_wakeup_ns | known->blocked_since_ns);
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
    __u64 hidden_ns = known && stamp_ns ? frozen_book(state, cell, known, stamp_ns, now_ns) : 0;
    if (unlikely(!known || !task_is_as_it_was(known, task, cgroup) || stamp_ns < state->timeline.since_ns ||
                 stamp_ns < state->holders.until_ns || stamp_ns > now_ns || task->prio < 0 ||
                 task_may_have_been_throttled(state, task, stamp_ns) ||
                 now_ns - stamp_ns + hidden_ns >= LEAST_LONGEST_WAIT_NS)) {
        wait_end_any(state, cell, task, known, hidden_ns, now_ns);
        return;
    }
    __u64 waited_ns = now_ns - stamp_ns;
    known->run_delay_ns += waited_ns;
    known->pcount++;
    cell->run_delay_ns += waited_ns;
    if (unlikely(task->se.load.weight <= BACKGROUND_WEIGHT))
        cell->background_ns += waited_ns;
    blame_running(&(struct victim){state->slice.cell_index, SCALE_ONE}, cell, state->timeline.running, waited_ns);
    wait_count(cell, waited_ns + hidden_ns);
}

/* The slice's task got the CPU unseen, and the kernel has booked its wait. */
static __always_inline void wait_catch_up(struct cpu_state *state, struct task_struct *task, __u64 now_ns) {
    struct task_state *known = task_state_of(task);
    if (!known || task->sched_info.pcount != known->pcount + 1)
        return;
    __u64 delay_ns = excess(task->sched_info.run_delay, known->run_delay_ns);
    struct segment *segment = &state->segment;
    segment->cell_index = cell_claim(state, task_cgroup(task), state->slice.task, CLAIM_WAITED, delay_ns);
    segment->to_ns = least(task->sched_info.last_arrival, now_ns);
    segment->from_ns = excess(segment->to_ns, delay_ns);
    struct switch_cell *cell = cell_at(segment->cell_index);
    if (!cell)
        return;
    cell->migrations += task->se.nr_migrations - known->migrations;
    wait_finish(state, known, segment_end(state, task, known, 0), 0, now_ns);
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
    if (!state || !state->slice.serial)
        return;
    if (!gate_try_enter(state, &gate)) {
        /* The next CPU books the rest, for causes unknown. */
        struct long_wait *wait = long_wait_at(state, task->pid);
        if (wait->task == address_of(task) && wait->pcount == known->pcount) {
            known->run_delay_ns += wait->booked_ns;
            wait->task = 0;
        }
        return;
    }
    struct segment *segment = &state->segment;
    segment->cell_index = cell_claim(state, task_cgroup(task), address_of(task), CLAIM_WAITED, segment_ns);
    segment->from_ns = excess(source->clock, segment_ns);
    segment->to_ns = source->clock;
    if (bpf_core_field_exists(task->se.sched_delayed) && task->se.sched_delayed)
        known->late_wakeup_ns = segment->to_ns;
    __u64 since_ns = segment_end(state, task, known, 0);
    known->earlier_segments_ns += segment->to_ns - since_ns;
    known->earlier_throttled_ns += segment_throttled_ns(state, since_ns);
    known->run_delay_ns = task->sched_info.run_delay;
    gate_leave(state, gate);
}
