/* The BPF maps through which the switch probe divides counts among cgroups. */
#pragma once

#include "collect/counters/counters-tally.h"
#include "collect/switch/switch-probe.h"

/* A zeroed CounterMaps is detached, and has no CPUs to do anything on. */
typedef struct CounterMaps {
    uint32_t n_cpus;
    int events_fd;
    const SwitchTables *tables;
    const struct switch_report *reports;
    struct counter_cpu *cpus;
} CounterMaps;

/* Nothing is booked on a CPU until counter_maps_publish(). */
MUST_CHECK int counter_maps_attach(CounterMaps *maps, const CollectContext *context, Error *error);
void counter_maps_detach(CounterMaps *maps);

/* Puts a CPU's events in its slots, in place of those of its last setup, which must have no slots in use. */
MUST_CHECK int counter_maps_fill(CounterMaps *maps, uint32_t cpu, const int *event_fds, uint32_t n_slots, Error *error);

/* Lets the switch probe book by this setup, whose counters all read 0 at `enabled_ns`. Unused slots are emptied. */
void counter_maps_publish(CounterMaps *maps, uint32_t cpu, uint64_t setup, int64_t enabled_ns, uint64_t budget_ppm);

/* Ends all booking on a CPU, and empties its slots. */
void counter_maps_withdraw(CounterMaps *maps, uint32_t cpu);

/* Moves the cells of a closed half to the end of `cells`. Returns 0 or -ENOMEM, and empties the half in either case. */
MUST_CHECK int counter_maps_drain(CounterMaps *maps, unsigned half, CounterCells *cells);

/* Running totals over all CPUs. A reading takes in every slot of a CPU. */
void counter_maps_cost(const CounterMaps *maps, uint64_t *ret_n_readings, uint64_t *ret_spent_ns);
