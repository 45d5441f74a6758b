/* What the kernel side of counting shares with the daemon. */
#pragma once

#include <linux/types.h>

/* The most counters that one CPU reads, the stopwatches of their groups included. */
#define COUNTER_SLOT_LIMIT 48U

/* In place of a cgroup id. Each has a place of its own in every table, so it always finds room. */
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

/* Each half of each CPU has a hash table of these. The first place also heads the list of the hashed ones in use. */
struct counter_place {
    struct counter_cell_key key;
    __u32 next;
    __u32 is_taken;
    struct counter_cell cell;
} __attribute__((aligned(64)));

enum {
    COUNTER_PLACE_OTHER,
    COUNTER_PLACE_IDLE,
    COUNTER_PLACE_FIRST_HASHED,
};

/* The more CPUs a host has, the fewer of its cgroups meet on each. */
static inline __u32 counter_places_per_table(__u32 n_possible_cpus) {
    __u32 share = 16384 / n_possible_cpus;
    return share < 64 ? 64 : share > 512 ? 512 : share;
}
