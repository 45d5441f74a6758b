/* What the switch probe remembers of each task. */
#pragma once

#include "kernel.bpf.h"

struct task_state {
    /* The task's own totals, as far as they are booked. */
    __u64 run_delay_ns;
    __u64 pcount;
    __u64 migrations;
    __u64 cgroup;               /* where it last ran */
    __u64 earlier_segments_ns;  /* of the wait in progress */
    __u64 earlier_throttled_ns; /* a part of that */
    __u64 late_wakeup_ns;
    __u64 blocked_since_ns; /* 0 unless it left the CPU to wait for I/O or memory */
    __u32 hidden_ns;        /* at its last wake-up that was timed */
    __u32 softirq_wait_ns;  /* likewise */
    bool is_blocked_on_memory;
    /* Its longest wait in one epoch. */
    __u64 record_ns;
    __u64 record_serial;
    /* As of the end of its last slice, for a next one whose beginning goes unseen. */
    __u64 minor_faults;
    __u64 major_faults;
};

/* Entries are never made at a switch: allocating under a run queue's lock can deadlock on waking kswapd. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct task_state);
} switch_tasks SEC(".maps");

static __always_inline struct task_state *task_state_of(struct task_struct *task) {
    return bpf_task_storage_get(&switch_tasks, task, NULL, 0);
}

static __always_inline void task_state_reset(struct task_state *known, const struct task_struct *task) {
    __builtin_memset(known, 0, sizeof *known);
    known->run_delay_ns = task->sched_info.run_delay;
    known->pcount = task->sched_info.pcount;
    known->migrations = task->se.nr_migrations;
    known->cgroup = task_cgroup(task);
    known->minor_faults = task->min_flt;
    known->major_faults = task->maj_flt;
}

static __always_inline void task_state_create(struct task_struct *task) {
    struct task_state initial;
    task_state_reset(&initial, task);
    bpf_task_storage_get(&switch_tasks, task, &initial, BPF_LOCAL_STORAGE_GET_F_CREATE);
}
