/*
 * Turns an epoch's cells into its sections of events and counts.
 *
 * Every group of hardware events has a cpu-clock member, which runs only while the group holds counters. A cell is
 * scaled by the time that its cgroup ran over that stopwatch's time, whether the group was multiplexed, off duty or
 * paused. Time in which a cell was never counted is stored apart, and a window fills it in at the rate of the rest.
 */
#pragma once

#include "collect/counters/counters-set.h"
#include "model/epoch.h"

/* What one cgroup counted on one CPU, as the kernel side books it. */
typedef struct CountedCell {
    struct counter_cell_key key;
    struct counter_cell booked;
    Name cgroup; /* set by the tally; stays NAME_EMPTY for the idle task and for whole CPUs */
} CountedCell;

/* A zeroed CounterCells is empty. */
typedef struct CounterCells {
    CountedCell *items;
    size_t n;
    size_t capacity;
} CounterCells;

/* Gives a new cell to fill, or NULL without memory. */
struct counter_cell *counter_cells_add(CounterCells *cells, struct counter_cell_key key);
void counter_cells_clear(CounterCells *cells);

typedef struct CounterTally {
    CounterSet *set; /* learns which events are dead */
    CounterCells *cells;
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
