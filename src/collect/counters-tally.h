/* Turns an epoch's cells into its sections of events and counts. */
#pragma once

#include "collect/counters-cells.h"
#include "collect/counters-set.h"
#include "model/epoch.h"

typedef struct CounterTally {
    CounterSet *set; /* learns which events are dead */
    const CounterCells *cells;
    /* How fast the stopwatches ran against the clock of the cells' times, which NTP slews. */
    double clock_ratio;
    /* NULL if the cells are of whole CPUs. Returns 0 or a negative errno. */
    int (*name_cgroup)(void *context, uint64_t id, Epoch *epoch, Name *ret);
    void *context;
} CounterTally;

/*
 * For a CPU that was not counting, the epoch's topology and cells tell how much time went unseen. Returns 0, -ENOMEM,
 * or what naming a cgroup failed with.
 */
MUST_CHECK int counters_tally(const CounterTally *tally, Epoch *epoch);
