/* CPU time and faults: the growth of a task's own totals while it is on a CPU. */
#pragma once

#include "counters.bpf.h"
#include "switch-holders.bpf.h"
#include "switch-interrupts.bpf.h"
#include "switch-periods.bpf.h"
#include "switch-timeline.bpf.h"

/* These take pointers because every structure passed by value costs stack, of which a call chain has 512 bytes. */

static __always_inline void task_progress(const struct task_struct *task, struct switch_progress *ret) {
    ret->cpu_time_ns = task->se.sum_exec_runtime;
    ret->minor_faults = task->min_flt;
    ret->major_faults = task->maj_flt;
}

static __always_inline void probe_task_progress(const struct task_struct *task, struct switch_progress *ret) {
    BPF_CORE_READ_INTO(&ret->cpu_time_ns, task, se.sum_exec_runtime);
    ret->minor_faults = BPF_CORE_READ(task, min_flt);
    ret->major_faults = BPF_CORE_READ(task, maj_flt);
}

static __always_inline void progress_subtract(struct switch_progress *progress, const struct switch_progress *base) {
    progress->cpu_time_ns = excess(progress->cpu_time_ns, base->cpu_time_ns);
    progress->minor_faults = excess(progress->minor_faults, base->minor_faults);
    progress->major_faults = excess(progress->major_faults, base->major_faults);
}

static __always_inline struct switch_cell *slice_book(struct cpu_state *state, __u32 tables,
                                                      const struct switch_progress *now, __u64 now_ns) {
    struct slice *slice = &state->slice;
    __u64 ran_ns = now->cpu_time_ns - slice->base.cpu_time_ns;
    struct switch_cell *cell = cell_at(slice->cell_index);
    if (unlikely(!row_has_key((void *)cell, slice->cgroup, tables))) {
        enum claim claim = slice->serial == state->carried_serial ? CLAIM_CARRIED : CLAIM_RAN;
        slice->cell_index = cell_claim(state, slice->cgroup, slice->task, claim, ran_ns);
        cell = cell_at(slice->cell_index);
    }
    if (likely(cell)) {
        state->timeline.running = cell->row.id;
        cell->cpu_time_ns += ran_ns;
        cell->minor_faults += now->minor_faults - slice->base.minor_faults;
        cell->major_faults += now->major_faults - slice->base.major_faults;
        periods_add_run(state, cell, ran_ns, now_ns);
    }
    return cell;
}

static __always_inline bool progress_is_ordered(const struct switch_progress *earlier,
                                                const struct switch_progress *later) {
    return earlier->cpu_time_ns <= later->cpu_time_ns && earlier->minor_faults <= later->minor_faults &&
           earlier->major_faults <= later->major_faults;
}

/* Books what the task did before it was moved to its old cgroup. */
GLOBAL int slice_split(struct cpu_state *state, const struct switch_progress *now, __u64 now_ns) {
    /* The note was written without a lock. */
    if (!state || !now || !progress_is_ordered(&state->slice.base, &state->move.progress) ||
        !progress_is_ordered(&state->move.progress, now))
        return 0;
    __u64 since_ns = state->timeline.since_ns;
    __u64 moved_ns = greatest(since_ns, least(state->move.at_ns, now_ns));
    interrupts_book(state, slice_book(state, tables_in_use(state), &state->move.progress, moved_ns));
    /* Counters cannot be read in the past, so they go to the cgroup that had the longer part. */
    if (!state->move.counters_are_booked && moved_ns - since_ns > now_ns - moved_ns)
        counters_book(state);
    timeline_hand_over(&state->timeline, state->move.cgroup, moved_ns);
    state->carried_serial = 0;
    state->slice.base = state->move.progress;
    state->slice.cgroup = state->move.cgroup;
    return 0;
}

static __always_inline struct switch_cell *slice_book_task(struct cpu_state *state, __u32 tables,
                                                           struct task_struct *task, __u64 now_ns) {
    struct switch_progress now;
    task_progress(task, &now);
    if (unlikely(now.minor_faults + now.major_faults !=
                 state->slice.base.minor_faults + state->slice.base.major_faults)) {
        struct task_state *known = task_state_of(task);
        if (known) {
            known->minor_faults = now.minor_faults;
            known->major_faults = now.major_faults;
        }
    }
    if (unlikely(state->move.slice_serial == state->slice.serial))
        slice_split(state, &now, now_ns);
    struct switch_cell *cell = slice_book(state, tables, &now, now_ns);
    if (unlikely(cell && !cell->cpu_cgroup))
        cell->cpu_cgroup = task_cpu_cgroup(task);
    return cell;
}

/* Returns the cell that the slice went to; NULL for the idle task. */
static __always_inline struct switch_cell *slice_end(struct cpu_state *state, __u32 tables, struct task_struct *task,
                                                     const struct rq *rq, __u64 now_ns) {
    struct switch_cell *cell = state->slice.cgroup == IDLE_CGROUP ? NULL : slice_book_task(state, tables, task, now_ns);
    if (unlikely(interrupt_mark(task, rq) != state->slice.interrupt_mark))
        interrupts_book(state, cell);
    if (unlikely(now_ns > state->holders.due_ns))
        holder_note(state, now_ns);
    state->slice.began_ns = now_ns;
    return cell;
}

/* Books a slice whose end was not seen, unless its task has run elsewhere since or its memory is no longer a task's. */
GLOBAL int slice_end_unseen(struct cpu_state *state, __u64 now_ns) {
    if (!state || state->slice.cgroup == IDLE_CGROUP)
        return 0;
    const struct task_struct *task = task_at(state->slice.task);
    const struct switch_progress *base = &state->slice.base;
    struct switch_progress last;
    probe_task_progress(task, &last);
    bool ran_elsewhere = (__u64)BPF_CORE_READ(task, se.cfs_rq, rq) != state->rq &&
                         BPF_CORE_READ(task, se.prev_sum_exec_runtime) > base->cpu_time_ns;
    if (!ran_elsewhere && probe_task_cgroup(task) == state->slice.cgroup && progress_is_ordered(base, &last) &&
        last.cpu_time_ns - base->cpu_time_ns <= excess(now_ns, state->timeline.since_ns))
        slice_book(state, tables_in_use(state), &last,
                   least(state->slice.began_ns + last.cpu_time_ns - base->cpu_time_ns, now_ns));
    return 0;
}

static __always_inline void slice_begin(struct cpu_state *state, const struct task_struct *task, const struct rq *rq,
                                        __u64 cgroup, __u64 now_ns) {
    if (cgroup != state->slice.cgroup) {
        counters_book(state);
        timeline_hand_over(&state->timeline, cgroup, now_ns);
    } else if (unlikely(now_ns >= state->counters_due_ns)) {
        state->counters_due_ns = now_ns + state->counter_spacing_ns;
        counters_book(state);
    }
    state->slice.task = (__u64)task;
    state->slice.cgroup = cgroup;
    state->slice.interrupt_mark = interrupt_mark(task, rq);
    task_progress(task, &state->slice.base);
    /* Last, because slice_note_move() reads it first. */
    barrier();
    state->slice.serial++;
}

/*
 * Runs on any CPU. If the slice ends meanwhile, the note names a slice that is over and is ignored. Returns 0 if the
 * CPU has no state, and then neither has any after it.
 */
GLOBAL int slice_note_move(__u32 cpu, __u64 now_ns) {
    struct cpu_state *state = cpu_state_of(cpu);
    if (!state)
        return 0;
    __u64 serial = state->slice.serial;
    barrier();
    if (state->slice.cgroup == IDLE_CGROUP || state->move.slice_serial == serial)
        return 1;
    const struct task_struct *task = task_at(state->slice.task);
    __u64 cgroup = probe_task_cgroup(task);
    if (!cgroup || cgroup == state->slice.cgroup)
        return 1;
    state->move.cgroup = cgroup;
    state->move.at_ns = now_ns;
    __u64 gate;
    bool can_read = cpu == bpf_get_smp_processor_id() && gate_try_enter(state, &gate);
    state->move.counters_are_booked = can_read;
    if (can_read) {
        const struct switch_cell *cell = cell_at(state->slice.cell_index);
        if (cell && cell->row.id & SWITCH_POOL && cell->row.tag == tables_in_use(state))
            state->timeline.running = cell->row.id;
        counters_book(state);
        gate_leave(state, gate);
    }
    probe_task_progress(task, &state->move.progress);
    __sync_lock_test_and_set(&state->move.slice_serial, serial);
    return 1;
}
