/* The state of a CPU. Times are on its run queue's clock. */
#pragma once

#include "tables.bpf.h"

#define IDLE_CGROUP 0
#define NEWS_SIZE (256 * 1024)

/* Set by the loader. */
const volatile __u32 n_possible_cpus = 1;
const volatile __u32 n_present_cpus = 1;

/* One stay of a task on a CPU. */
struct slice {
    __u64 serial; /* 0 until the CPU has been seen */
    __u64 task;
    __u64 cgroup;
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
    struct slice slice;
    struct move move;
    __u32 cpu;
    __u64 rq;
    __u64 first_seen_ns;
    __u64 untracked_waits;
    __u64 missed_switches;
    __u64 counter_spacing_ns;
    __u64 carried_serial; /* of the slice that was in progress when the last epoch closed */
    struct timeline timeline;
    __u32 recent_cells[RECENT_CELLS]; /* indexes, by a hash of the cgroup */
    /* Among the cgroups that found no cell. */
    struct vote run_votes[VOTE_BUCKETS];
    struct vote wait_votes[VOTE_BUCKETS];
    __u64 late_wakeup_ns[LATE_WAKEUPS]; /* by pid: see on_wakeup() */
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
    __sync_lock_test_and_set(&state->gate, gate + 2);
}

/* The number of the tables that a CPU books into. */
static __always_inline __u32 tables_number(__u32 cpu, __u64 gate) {
    return cpu * 2 + gate_half(gate);
}

static __always_inline __u32 tables_in_use(const struct cpu_state *state) {
    return tables_number(state->cpu, state->gate);
}
