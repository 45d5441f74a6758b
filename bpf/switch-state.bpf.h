/*
 * The probe's maps, the state of a CPU, and the tables that it books into. Times are on the CPU's run queue clock.
 *
 * A search gives up after 16 slots, so a table can overflow before it is full. A cgroup or neighbour without room
 * counts as (other), a limit without room has no name, and the daemon's status counts the overflows.
 */
#pragma once

#include "kernel.bpf.h"
#include "switch-shared.h"

#define IDLE_CGROUP 0
#define SEARCH_LIMIT 16

/* Set by the loader. */
const volatile __u32 n_cpus = 1;
const volatile __u32 n_cell_slots = 2;
const volatile __u32 n_pair_slots = 2;

/* One stay of a task on a CPU. */
struct slice {
    __u64 serial; /* 0 until the CPU has been seen */
    __u64 task;
    __u64 cgroup;
    __u32 slot; /* of the cgroup's cell, unless the epoch has changed since */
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
    __u64 running;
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

/*
 * Odd while the state is being changed, and never the same twice; the top bit is the half in use. An epoch can thus
 * be closed from another CPU, with no interrupt: read the state, then swap the gate if it has not moved.
 */
#define GATE_HALF_SHIFT 63

struct cpu_state {
    __u8 padding[128]; /* the values of an array map are not aligned to cache lines */
    __u64 gate;
    struct slice slice;
    struct move move;
    __u32 cpu;
    __u64 rq;
    __u64 first_seen_ns;
    __u64 untracked_waits;
    __u64 missed_switches;
    struct timeline timeline;
    __u64 late_wakeup_ns[LATE_WAKEUPS]; /* by pid: see on_wakeup() */
    struct throttle_log throttles[THROTTLE_LOGS];
};

/* It holds kernel addresses, so its descriptor never leaves the opener. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct cpu_state);
} switch_cpus SEC(".maps");

#define SHARED_ARRAY(value_type)           \
    struct {                               \
        __uint(type, BPF_MAP_TYPE_ARRAY);  \
        __uint(map_flags, BPF_F_MMAPABLE); \
        __uint(max_entries, 1);            \
        __type(key, __u32);                \
        __type(value, value_type);         \
    }

SHARED_ARRAY(struct switch_cell) switch_cells SEC(".maps");
SHARED_ARRAY(struct switch_pair) switch_pairs SEC(".maps");
SHARED_ARRAY(struct switch_report) switch_reports SEC(".maps");

static __always_inline struct cpu_state *cpu_state_of(__u32 cpu) {
    return bpf_map_lookup_elem(&switch_cpus, &cpu);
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

/* A slot from 1 to n_slots - 1. */
static __always_inline __u32 first_slot(__u64 key, __u32 n_slots) {
    return 1 + ((((key * 0x9E3779B97F4A7C15ULL) >> 32) * (n_slots - 1)) >> 32);
}

static __always_inline __u32 next_slot(__u32 slot, __u32 n_slots) {
    return slot + 1 < n_slots ? slot + 1 : 1;
}

static __always_inline struct switch_cell *cell_at(__u32 tables, __u32 slot) {
    __u32 index = tables * n_cell_slots + slot;
    return bpf_map_lookup_elem(&switch_cells, &index);
}

static __always_inline struct switch_pair *pair_at(__u32 tables, __u32 slot) {
    __u32 index = tables * n_pair_slots + slot;
    return bpf_map_lookup_elem(&switch_pairs, &index);
}

/*
 * The verifier goes through a global function once, however many callers and loops lead to it. In return it must give
 * a number, and test its pointers for NULL.
 */
#define GLOBAL __noinline

/* Finds or takes the cgroup's slot. Returns 0 if there is no room. */
GLOBAL __u32 cell_claim(__u32 tables, __u64 cgroup) {
    __u32 slot = first_slot(cgroup, n_cell_slots);
#pragma nounroll
    for (int step = 0; step < SEARCH_LIMIT; step++, slot = next_slot(slot, n_cell_slots)) {
        struct switch_cell *cell = cell_at(tables, slot);
        if (!cell)
            break;
        if (cell->cgroup == cgroup)
            return slot;
        if (cell->cgroup)
            continue;
        struct switch_cell *head = cell_at(tables, 0);
        if (!head)
            break;
        cell->cgroup = cgroup;
        cell->next = head->next;
        head->next = slot;
        return slot;
    }
    return 0;
}

/* `slot` comes in as a guess. */
static __always_inline struct switch_cell *cell_find_at(__u32 tables, __u64 cgroup, __u32 *slot) {
    struct switch_cell *cell = cell_at(tables, *slot);
    if (likely(cell && cell->cgroup == cgroup))
        return cell;
    *slot = cell_claim(tables, cgroup);
    return cell_at(tables, *slot);
}

static __always_inline struct switch_cell *cell_find(__u32 tables, __u64 cgroup, __u32 *ret_slot) {
    *ret_slot = first_slot(cgroup, n_cell_slots);
    return cell_find_at(tables, cgroup, ret_slot);
}

static __always_inline __u32 pair_owner(__u32 cell_slot, enum switch_pair_kind kind) {
    return cell_slot * SWITCH_PAIR_KINDS + kind;
}

static __always_inline __u32 pair_first_slot(__u32 owner, __u64 culprit) {
    return first_slot(culprit + ((__u64)owner << 20), n_pair_slots);
}

/* Returns 0 if there is no room. */
GLOBAL int pair_add(__u32 tables, __u32 owner, __u64 culprit, __u64 ns) {
    __u32 slot = pair_first_slot(owner, culprit);
    struct switch_pair *head = pair_at(tables, 0);
    if (!head)
        return 0;
#pragma nounroll
    for (int step = 0; step < SEARCH_LIMIT; step++, slot = next_slot(slot, n_pair_slots)) {
        struct switch_pair *pair = pair_at(tables, slot);
        if (!pair)
            break;
        if (!pair->culprit) {
            *pair = (struct switch_pair){.culprit = culprit, .ns = ns, .owner = owner, .next = head->next};
            head->next = slot;
            return 1;
        }
        if (pair->culprit == culprit && pair->owner == owner) {
            pair->ns += ns;
            return 1;
        }
    }
    head->ns++;
    return 0;
}

#define SCALE_SHIFT 16
#define SCALE_ONE (1ULL << SCALE_SHIFT)

/* Whose wait is being explained. */
struct victim {
    __u32 tables;
    __u32 slot;
    __u64 scale; /* above SCALE_ONE where a part of the wait stands for all of it */
};

static __always_inline void blame_pair(const struct victim *victim, struct switch_cell *cell,
                                       enum switch_pair_kind kind, __u64 culprit, __u64 ns) {
    __u32 owner = pair_owner(victim->slot, kind);
    struct switch_pair *pair = pair_at(victim->tables, pair_first_slot(owner, culprit));
    if (likely(culprit && pair && pair->culprit == culprit && pair->owner == owner))
        pair->ns += ns;
    else if (!culprit || !pair_add(victim->tables, owner, culprit, ns))
        cell->unpaired_ns[kind] += ns;
}

static __always_inline void blame_running(const struct victim *victim, struct switch_cell *cell, __u64 running,
                                          __u64 ns) {
    if (running == IDLE_CGROUP)
        cell->idle_ns += ns;
    else if (running == cell->cgroup)
        cell->self_ns += ns;
    else
        blame_pair(victim, cell, SWITCH_PAIR_HELD, running, ns);
}

static __always_inline __u64 victim_scaled(const struct victim *victim, __u64 ns) {
    return (ns * victim->scale) >> SCALE_SHIFT;
}
