/*
 * Divides each CPU's counters among the cgroups that run on it.
 *
 * Only bpf_perf_event_read is used, because some kernels refuse the helper that also gives an event's running time.
 * Instead, the daemon puts a cpu-clock event in each group of hardware events: a stopwatch that runs while they do.
 *
 * Reading costs time, in a virtual machine a trap for each counter. A CPU that is over its budget measures only a
 * random part of the slices, each chosen before it begins, so that what a slice does cannot sway the choice.
 * Slices with unlike chances are scaled apart, so a storm of short slices does not tilt the estimate.
 *
 * Only a CPU itself can read its counters, and to make it do so takes an interrupt. So counts go to the epoch in which
 * their slice ends, and a CPU is interrupted only for a task that has run on unread for a noticeable part of the epoch.
 * What an idle CPU counts, which is its interrupts, is booked when it next runs a task.
 */
#pragma once

#include "counters-shared.h"
#include "switch-state.bpf.h"

/* A CPU may spend this much of its budget ahead; each further step halves the share of slices that it measures. */
#define COUNTER_FREE_DEBT_NS 100000000ULL
#define COUNTER_DEBT_STEP_NS 25000000ULL
#define COUNTER_THINNING_LIMIT 16U
#define COUNTER_DEBT_LIMIT_NS 1000000000ULL
/* A reading that seems so much dearer than the last had the CPU taken away in the middle, which is not its cost. */
#define COUNTER_COST_FACTOR_LIMIT 4
#define COUNTER_COST_SLACK_NS 20000ULL

#define COUNTER_ERRNO_LIMIT 4095ULL

/* The loader sets the sizes of both maps. */
SHARED_ARRAY(struct counter_cpu) counter_cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counter_events SEC(".maps");

GLOBAL __u32 counter_row_claim(struct table *table, __u64 cgroup_id, __u32 thinning, __u32 limit) {
    return row_claim(TABLE_PLACES, table, cgroup_id, thinning, limit);
}

static __always_inline struct counter_place *counter_place_claim(__u32 tables, __u64 cgroup_id, __u32 thinning) {
    struct table *table = table_of(tables, TABLE_PLACES);
    if (!table)
        return NULL;
    __u32 index = counter_row_claim(table, cgroup_id, thinning, PLACES_FOR_ALL(table->n_slots));
    if (index == NO_ROW) {
        table->n_refused++;
        __u64 id = cgroup_id == COUNTER_CGROUP_IDLE ? COUNTER_CGROUP_IDLE : COUNTER_CGROUP_OTHER;
        index = counter_row_claim(table, id, 0, table->n_slots);
    }
    return row_at(TABLE_PLACES, index);
}

static __always_inline __u32 counter_thinning(const struct counter_cpu *state, __u64 now_ns) {
    if (state->paid_until_ns <= now_ns + COUNTER_FREE_DEBT_NS)
        return 0;
    __u64 steps = (state->paid_until_ns - now_ns - COUNTER_FREE_DEBT_NS) / COUNTER_DEBT_STEP_NS + 1;
    return steps < COUNTER_THINNING_LIMIT ? (__u32)steps : COUNTER_THINNING_LIMIT;
}

static __always_inline void counter_pay(struct counter_cpu *state, __u64 began_ns) {
    __u64 cost_ns =
        least(bpf_ktime_get_ns() - began_ns, state->last_cost_ns * COUNTER_COST_FACTOR_LIMIT + COUNTER_COST_SLACK_NS);
    state->last_cost_ns = cost_ns;
    __u64 debt_ns = (state->paid_until_ns > began_ns ? state->paid_until_ns - began_ns : 0) + cost_ns * state->price;
    state->paid_until_ns = began_ns + (debt_ns < COUNTER_DEBT_LIMIT_NS ? debt_ns : COUNTER_DEBT_LIMIT_NS);
    state->spent_ns += cost_ns;
    state->n_readings++;
}

/* Reads every slot, and adds its growth to the cell if the slice was measured. Returns 0 if a read fails. */
static __always_inline int counter_read(struct counter_cpu *state, __u32 cpu, struct counter_cell *cell) {
    __u32 n_slots = COUNTER_SETUP_SLOTS(state->slice_setup);
    __u64 weight = state->slice_is_measured;
    for (__u32 slot = 0; slot < COUNTER_SLOT_LIMIT && slot < n_slots; slot++) {
        __u64 count = bpf_perf_event_read(&counter_events, cpu * COUNTER_SLOT_LIMIT + slot);
        if (count >= -COUNTER_ERRNO_LIMIT)
            return 0;
        cell->counts[slot] += (count - state->previous[slot]) * weight;
        state->previous[slot] = count;
    }
    return 1;
}

GLOBAL int counter_end_slice(__u32 cpu, __u64 cgroup_id, __u32 tables, __u64 setup) {
    struct counter_cpu *state = bpf_map_lookup_elem(&counter_cpus, &cpu);
    if (!state)
        return 0;
    __u64 now_ns = bpf_ktime_get_ns();
    __u64 start_ns = state->slice_start_ns;
    __u64 measured_since_ns = start_ns;
    state->slice_start_ns = now_ns;

    /* New counters began at 0, which serves as the first reading if this slice was already under way. */
    if (state->slice_setup != setup) {
        __builtin_memset(state->previous, 0, sizeof state->previous);
        state->slice_setup = setup;
        measured_since_ns = state->enabled_ns;
        state->slice_is_measured = start_ns <= measured_since_ns && measured_since_ns <= now_ns;
        /* An idle slice may end many epochs later, and must not bring those the gap before the counters began. */
        if (cgroup_id == COUNTER_CGROUP_IDLE && state->slice_is_measured)
            start_ns = measured_since_ns;
    }

    struct counter_place *place = counter_place_claim(tables, cgroup_id, state->slice_thinning);
    if (!place) {
        state->slice_is_measured = 0;
        return 0;
    }
    struct counter_cell *cell = &place->cell;
    if (cell->setup != setup) {
        __builtin_memset(cell->counts, 0, sizeof cell->counts);
        cell->measured_ns = 0;
        cell->setup = setup;
    }
    cell->ran_ns += now_ns - start_ns;
    if (state->slice_is_measured)
        cell->measured_ns += now_ns - measured_since_ns;

    __u32 thinning = counter_thinning(state, now_ns);
    __u32 measure_next =
        thinning == 0 || (thinning < COUNTER_THINNING_LIMIT && bpf_get_prandom_u32() % (1U << thinning) == 0);
    if (state->slice_is_measured || measure_next) {
        if (!counter_read(state, cpu, cell)) {
            cell->setup = 0;
            measure_next = 0;
        }
        counter_pay(state, now_ns);
    }
    state->slice_thinning = thinning;
    state->slice_is_measured = measure_next;
    return 0;
}

static __always_inline __u64 counter_setup(__u32 cpu) {
    const volatile struct counter_cpu *state = bpf_map_lookup_elem(&counter_cpus, &cpu);
    return state ? state->setup : 0;
}

/* For how long a CPU has counted without booking; 0 if it has no counters. Any CPU may ask. */
static __always_inline __u64 counters_unbooked_ns(__u32 cpu) {
    const volatile struct counter_cpu *state = bpf_map_lookup_elem(&counter_cpus, &cpu);
    return state && state->setup ? excess(bpf_ktime_get_ns(), state->slice_start_ns) : 0;
}

/*
 * Books what was counted since the last call on this CPU to what ran, 0 being the idle task. Call it on that CPU inside
 * the gate, at least whenever the running cgroup changes.
 */
static __always_inline void counters_book(const struct cpu_state *state) {
    __u64 setup = counter_setup(state->cpu);
    if (setup)
        counter_end_slice(state->cpu, state->timeline.running, tables_in_use(state), setup);
}
