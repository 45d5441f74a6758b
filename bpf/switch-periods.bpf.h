/*
 * Places running and throttling in their periods. The tables of an epoch have the running since it opened: the daemon
 * placed what came before, from the slice in progress. A throttle is booked when it is over, so it may reach one period
 * further back, which the daemon keeps open for that.
 */
#pragma once

#include "switch-state.bpf.h"

static __always_inline __u64 epoch_opened_ns(const struct cpu_state *state) {
    return gate_half(state->gate) ? state->opened_ns[1] : state->opened_ns[0];
}

GLOBAL int periods_add_stretch(struct cpu_state *state, struct switch_cell *cell, __u64 from_ns, __u64 to_ns,
                               int was_throttled) {
    if (!state || !cell)
        return 0;
    __u64 since_ns = epoch_opened_ns(state);
    if (was_throttled) {
        since_ns = excess(since_ns - since_ns % USE_PERIOD_NS, USE_PERIOD_NS);
    } else {
        state->period_start_ns = to_ns - to_ns % USE_PERIOD_NS;
        state->period_number = to_ns / USE_PERIOD_NS;
    }
    period_use_add(&cell->use, greatest(from_ns, since_ns), to_ns, was_throttled);
    return 0;
}

/* Nearly every slice lies within the period of the one before. */
static __always_inline void periods_add_run(struct cpu_state *state, struct switch_cell *cell, __u64 ran_ns,
                                            __u64 end_ns) {
    __u64 into_ns = end_ns - state->period_start_ns;
    if (likely(into_ns < USE_PERIOD_NS && ran_ns <= into_ns && state->slice.serial != state->carried_serial))
        cell->use.ran_ns[state->period_number % USE_PERIODS] += ran_ns;
    else
        periods_add_stretch(state, cell, excess(end_ns, ran_ns), end_ns, false);
}
