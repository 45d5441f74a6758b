/*
 * Time blocked on I/O and on memory: from the switch at which a task goes to sleep with the flag that PSI goes by, to
 * its wake-up. It is booked when the task next runs. A sleep that a signal can end, as in io_uring, is not counted.
 */
#pragma once

#include "switch-state.bpf.h"

enum blocker {
    BLOCKER_NONE,
    BLOCKER_IO,
    BLOCKER_MEMORY, /* also where that takes I/O, as for swap */
};

GLOBAL enum blocker task_blocker(__u64 task_address) {
    const struct task_struct *task = task_at(task_address);
    if (bpf_core_field_exists(task->in_memstall) && BPF_CORE_READ_BITFIELD_PROBED(task, in_memstall))
        return BLOCKER_MEMORY;
    return BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? BLOCKER_IO : BLOCKER_NONE;
}

/* The slice's task is going to sleep uninterruptibly. */
static __always_inline void block_begin(const struct cpu_state *state, struct task_struct *task, __u64 now_ns) {
    enum blocker blocker = task_blocker(state->slice.task);
    struct task_state *known = blocker == BLOCKER_NONE ? NULL : task_state_of(task);
    if (known) {
        known->blocked_since_ns = now_ns;
        known->is_blocked_on_memory = blocker == BLOCKER_MEMORY;
    }
}

static __always_inline void block_end(struct switch_cell *cell, struct task_state *known, __u64 woken_ns) {
    __u64 ns = known->blocked_since_ns ? excess(woken_ns, known->blocked_since_ns) : 0;
    if (known->is_blocked_on_memory)
        cell->blocked_memory_ns += ns;
    else
        cell->blocked_io_ns += ns;
    known->blocked_since_ns = 0;
}
