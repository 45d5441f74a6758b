/* The state of a CPU. Times are on its run queue's clock. */
#pragma once

#include "switch-tasks.bpf.h"
#include "tables.bpf.h"

#define IDLE_CGROUP 0
#define NEWS_SIZE (256 * 1024)

/* Set by the loader. */
const volatile __u32 n_possible_cpus = 1;
const volatile __u32 n_present_cpus = 1;
/* How far per-CPU variables lie from the run queue, or 0. Unlike a symbol, this needs no CONFIG_KALLSYMS_ALL. */
const volatile __s64 cpustat_offset = 0;
const volatile __s64 preempt_count_offset = 0;
const volatile bool stores_are_ordered = false; /* as on x86, where a release needs no atomic */

/* One stay of a task on a CPU. */
struct slice {
    __u64 serial; /* 0 until the CPU has been seen */
    __u64 task;
    __u64 cgroup;
    __u64 began_ns;
    __u64 interrupt_mark;
    __u32 cell_index; /* a guess */
    struct switch_progress base;
};

/* Where a slice stood when its task was put into another cgroup. */
struct move {
    __u64 slice_serial;
    __u64 cgroup;
    __u64 at_ns;
    bool counters_are_booked;
    struct switch_progress progress;
};

#define TIMELINE_LEVELS 11
#define TIMELINE_LENGTH 32

struct timeline {
    __u64 running; /* the slice's cgroup, or the pool that it was last booked to */
    __u64 since_ns;
    __u8 newest[TIMELINE_LEVELS];
    struct timeline_entry {
        __u64 running;
        __u64 until_ns;
    } levels[TIMELINE_LEVELS][TIMELINE_LENGTH];
};

#define THROTTLE_LOGS 128
#define THROTTLE_WINDOWS 8

/* When one group of the cpu controller was last throttled on one CPU. */
struct throttle_log {
    __u64 cpu_cgroup;
    __u64 total_ns; /* the kernel's running total, as far as the windows account for it */
    __u64 limit;    /* the cgroup whose limit it last was, or 0 */
    __u64 newest;
    struct window {
        __u64 start_ns;
        __u64 end_ns;
    } windows[THROTTLE_WINDOWS];
};

#define HOLDER_LOG_LENGTH 128

/* A sample of the slices that have ended. */
struct holder_log {
    __u64 due_ns;
    __u64 until_ns; /* a wait that began since then has nothing to learn here */
    __u64 newest;
    struct holder {
        __u64 start_ns;
        __u64 end_ns;
        __u64 weight_ns; /* how much time it stands for */
        __u64 hash;
        struct switch_thread thread;
    } entries[HOLDER_LOG_LENGTH];
};

/* A part of a wait that is being booked. Its times are in order. */
struct segment {
    __u64 task;
    __u32 cell_index;
    __u32 log_number; /* of the throttle log, plus 1; 0 without one */
    bool is_background;
    __u64 from_ns;
    __u64 awake_ns; /* the task slept until then */
    __u64 ready_ns; /* a deadline task had no budget until then */
    __u64 to_ns;
    /* Of the task, once it is needed. */
    __u64 hash;
    struct switch_thread thread;
};

#define LONG_WAITS 128

/* How much of a wait in progress has been booked. */
struct long_wait {
    __u64 task;
    __u64 pcount;
    __u64 until_ns;
    __u64 booked_ns;
};

/* The wake-up that froze the run queue's clock. */
struct frozen_clock {
    __u64 paid_until_ns;
    __u64 untimed_serial; /* of the last slice in which there was no credit to time one */
    __u64 slice_serial;
    __u64 at_ns;
    __u64 monotonic_ns;
    bool by_softirq;
};

#define LATE_WAKEUPS 64
#define RECENT_CELLS 128
#define VOTE_BUCKETS 32

struct vote {
    __u64 cgroup;
    __u64 lead_ns;
};

/*
 * Odd while the state is being changed, and never the same twice; the top bit is the half in use. An epoch can thus
 * be closed from another CPU, with no interrupt: read the state, then swap the gate if it has not moved.
 */
#define GATE_HALF_SHIFT 63

struct cpu_state {
    __u8 padding[128]; /* the values of an array map are not aligned to cache lines */
    __u64 gate;
    __u64 counters_due_ns;
    __u64 long_waits_due_ns;
    __u64 period_start_ns; /* of the period in which a slice last ended */
    __u64 period_number;
    __u64 carried_serial; /* of the slice that was in progress when the last epoch closed */
    struct slice slice;
    struct frozen_clock frozen;
    struct move move;
    __u32 cpu;
    __u64 rq;
    __u64 first_seen_ns;
    __u64 untracked_waits;
    __u64 missed_switches;
    __u64 counter_spacing_ns;
    __u64 close_serial;
    __u64 opened_ns[2]; /* by half */
    struct switch_interrupts booked_interrupts;
    struct timeline timeline;
    __u32 recent_cells[RECENT_CELLS]; /* indexes, by a hash of the cgroup */
    /* Among the cgroups that found no cell. */
    struct vote run_votes[VOTE_BUCKETS];
    struct vote wait_votes[VOTE_BUCKETS];
    __u64 late_wakeup_ns[LATE_WAKEUPS]; /* by pid: see on_wakeup() */
    struct holder_log holders;
    struct long_wait long_waits[LONG_WAITS]; /* by pid */
    /* Room to work in, for whoever has the gate: a call chain has only 512 bytes of stack. */
    struct segment segment;
    struct task_state untracked;
    struct folded_name folded;
    struct switch_thread culprit;
    struct throttle_log throttles[THROTTLE_LOGS];
};

/*
 * These hold kernel addresses, so their descriptors never leave the opener. The first has the CPUs that were present at
 * the start. A virtual machine can be ready for hundreds more, and each that is added gets an array of its own.
 */
ARRAY(struct cpu_state, 0) switch_cpus SEC(".maps");
ARRAY_OF(1, ARRAY(struct cpu_state, 0)) added_cpus SEC(".maps");

SHARED_ARRAY(struct switch_report) switch_reports SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, NEWS_SIZE);
} switch_news SEC(".maps");

static __always_inline struct cpu_state *cpu_state_of(__u32 cpu) {
    struct cpu_state *state = bpf_map_lookup_elem(&switch_cpus, &cpu);
    if (likely(state))
        return state;
    void *added = bpf_map_lookup_elem(&added_cpus, &cpu);
    return added ? bpf_map_lookup_elem(added, &(__u32){0}) : NULL;
}

static __always_inline __u32 gate_half(__u64 gate) {
    return gate >> GATE_HALF_SHIFT;
}

/* For the switch itself: the run queue's lock and disabled interrupts keep every other writer out. */
static __always_inline __u64 gate_enter(struct cpu_state *state) {
    return __sync_fetch_and_add(&state->gate, 1);
}

static __always_inline bool gate_try_enter(struct cpu_state *state, __u64 *ret_gate) {
    __u64 gate = *(volatile __u64 *)&state->gate & ~1ULL;
    *ret_gate = gate;
    return __sync_val_compare_and_swap(&state->gate, gate, gate + 1) == gate;
}

static __always_inline void gate_leave(struct cpu_state *state, __u64 gate) {
    barrier();
    if (stores_are_ordered)
        *(volatile __u64 *)&state->gate = gate + 2;
    else
        __sync_lock_test_and_set(&state->gate, gate + 2);
}

/* The number of the tables that a CPU books into. */
static __always_inline __u32 tables_number(__u32 cpu, __u64 gate) {
    return cpu * 2 + gate_half(gate);
}

static __always_inline __u32 tables_in_use(const struct cpu_state *state) {
    return tables_number(state->cpu, state->gate);
}
