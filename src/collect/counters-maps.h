/* The BPF maps through which the switch hook divides counts among cgroups. */
#pragma once

#include "base/cpuset.h"
#include "collect/counters-cells.h"

struct bpf_object;

#define N_COUNTER_MAPS 3

/* In the order in which the hook's loader passes their descriptors back. */
extern const char *const counter_map_names[N_COUNTER_MAPS];

/* Sizes the maps of an object that is open but not yet loaded. */
MUST_CHECK int counter_maps_prepare(struct bpf_object *object, uint32_t n_possible_cpus, Error *error);

typedef struct CounterMaps CounterMaps;

/* Takes copies of the descriptors. Nothing is booked on a CPU until counter_maps_publish(). */
MUST_CHECK int counter_maps_attach(const int *fds, uint32_t n_possible_cpus, const CpuSet *online, CounterMaps **ret,
                                   Error *error);
CounterMaps *counter_maps_detach(CounterMaps *maps);

/* Puts a CPU's events in its slots, in place of those of its last setup, which must have no slots in use. */
MUST_CHECK int counter_maps_fill(CounterMaps *maps, uint32_t cpu, const int *event_fds, uint32_t n_slots, Error *error);

/* Lets the hook book by this setup, whose counters all read 0 at `enabled_ns`. Slots that it does not use are emptied.
 */
void counter_maps_publish(CounterMaps *maps, uint32_t cpu, uint64_t setup, int64_t enabled_ns, uint64_t budget_ppm);

/* Ends all booking on a CPU, and empties its slots. */
void counter_maps_withdraw(CounterMaps *maps, uint32_t cpu);

/* Moves the cells of a closed half to the end of `cells`. */
MUST_CHECK int counter_maps_drain(CounterMaps *maps, unsigned half, const CpuSet *online, CounterCells *cells,
                                  Error *error);

/* Running totals over all CPUs. A reading takes in every slot of a CPU. */
void counter_maps_cost(const CounterMaps *maps, uint64_t *ret_n_readings, uint64_t *ret_spent_ns);
