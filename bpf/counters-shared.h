/* What the kernel side of counting shares with the daemon. */
#pragma once

#include "tables-shared.h"

/* The most counters that one CPU reads, the stopwatches of their groups included. */
#define COUNTER_SLOT_LIMIT 48U

/* In place of a cgroup id. The last two places of a table are held back for these. */
#define COUNTER_CGROUP_IDLE 0ULL
#define COUNTER_CGROUP_OTHER (~0ULL)

/* A setup is one word, so that it changes at once: a serial number above, and the number of slots in use below. */
#define COUNTER_SETUP(serial, n_slots) (((__u64)(serial) << 8) | (n_slots))
#define COUNTER_SETUP_SLOTS(setup) ((__u32)((setup) % 256))

/* One for each CPU, on cache lines of its own. Times are on CLOCK_MONOTONIC. */
struct counter_cpu {
    /* The daemon writes these. */
    __u64 setup;      /* 0 while there is nothing to book */
    __u64 enabled_ns; /* the setup's counters all read 0 then */
    __u64 price;      /* the time that must pass for each nanosecond spent on reading */

    /* The slice in progress: the time since the running cgroup last changed. */
    __u64 slice_start_ns;
    __u64 slice_setup;
    __u32 slice_thinning;
    __u32 slice_is_measured;

    __u64 paid_until_ns;
    __u64 spent_ns;
    __u64 n_readings;
    __u64 last_cost_ns;
    __u64 previous[COUNTER_SLOT_LIMIT];
} __attribute__((aligned(128)));

struct counter_cell_key {
    __u64 cgroup_id;
    __u32 cpu;
    /* One slice in 2^thinning was measured. Slices that had unlike chances must be scaled apart. */
    __u32 thinning;
};

struct counter_cell {
    __u64 ran_ns;
    /* The rest holds only if this is the CPU's setup. */
    __u64 setup;
    __u64 measured_ns;
    __u64 counts[COUNTER_SLOT_LIMIT];
};

/* The row's id is the cgroup's, and its tag the thinning. */
struct counter_place {
    struct table_row row;
    struct counter_cell cell;
};
