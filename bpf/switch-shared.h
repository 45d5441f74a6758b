/* What the kernel side of the switch probe shares with the daemon. None of it holds a kernel address. */
#pragma once

#include "periods-shared.h"
#include "threads-shared.h"

#define SWITCH_WAIT_BUCKETS 50

/* How much a task has done, in the kernel's own running totals or in differences of them. */
struct switch_progress {
    __u64 cpu_time_ns;
    __u64 minor_faults;
    __u64 major_faults;
};

/* Time that a CPU gave to no task, as /proc/stat has it. */
struct switch_interrupts {
    __u64 irq_ns;
    __u64 softirq_ns;
    __u64 steal_ns;
};

/* Bits that no cgroup's id has. */
#define SWITCH_POOL (1ULL << 63)  /* not the cgroup, but those beneath it that found no room */
#define SWITCH_LIMIT (1ULL << 62) /* marks a pair of the kind SWITCH_PAIR_THROTTLED */

enum switch_pair_kind {
    SWITCH_PAIR_HELD,      /* the culprit is a cgroup that had the CPU */
    SWITCH_PAIR_THROTTLED, /* the culprit is the cpu controller's cgroup whose limit it was */
    SWITCH_PAIR_KINDS,
};

#define SWITCH_RECENT_PAIRS 4

/*
 * One cgroup or pool on one CPU. The row's id is the cgroup's, and its tag the number of its tables.
 *
 * A new count takes a member here, a line in on_switch() that adds to it, and a line in add_cell_usage() of the daemon.
 */
struct switch_cell {
    struct table_row row;
    __u64 cpu_cgroup; /* where the cpu controller had one of its tasks, or 0 */
    __u64 cpu_time_ns;
    __u64 minor_faults;
    __u64 major_faults;
    __u64 switches;
    __u32 migrations; /* it grows only when a wait ends, as `waits` does */
    __u32 involuntary_switches;
    __u64 pcount;
    __u64 run_delay_ns;
    __u32 recent_pairs[SWITCH_RECENT_PAIRS]; /* indexes, by a hash of the culprit */
    /* Parts of the run delay. Pairs hold others, and what is left is unattributed. */
    __u64 self_ns;
    __u64 idle_ns;
    __u64 asleep_ns;
    __u64 deadline_ns;
    __u64 unpaired_ns[SWITCH_PAIR_KINDS]; /* the culprit is not known or found no room */
    __u64 longest_wait_ns;
    __u32 waits[SWITCH_WAIT_BUCKETS];
    __u64 slice_pool; /* what it counts as where it is a culprit that finds no pair */
    __u64 hidden_ns;  /* waiting that the kernel's frozen clock kept out of the run delay */
    __u64 softirq_wait_ns;
    __u64 blocked_io_ns;
    __u64 blocked_memory_ns;
    __u64 background_ns; /* the part of the run delay that was of tasks with a high nice or SCHED_IDLE */
    struct switch_interrupts interrupts;
    struct period_use use;
};

/* The part of a cell's run delay that another cgroup caused. The row's id is the culprit, its tag the cell's index. */
struct switch_pair {
    struct table_row row;
    __u64 ns;
};

#define SWITCH_STARVING_NS 250000000ULL
#define SWITCH_STARVING_LIMIT 8

/* A CPU at the moment when it turned to the other half. */
struct switch_report {
    __u64 serial;    /* of the request that closed it */
    __u64 closed_ns; /* on the run queues' clock */
    __u64 steal_ns;
    __u64 untracked_waits; /* these three are running totals */
    __u64 missed_switches;
    struct switch_interrupts all_interrupts;
    /* The slice in progress, which will be booked whole when it ends. The cgroup is 0 on an idle CPU. */
    __u64 cgroup;
    __u64 cpu_cgroup;
    struct switch_progress progress;
    struct switch_interrupts interrupts;
    struct switch_starving {
        __u64 cgroup; /* 0 from the first unused entry on */
        __u64 waited_ns;
    } starving[SWITCH_STARVING_LIMIT];
};

#define SWITCH_CLOSE_BATCH 16

enum switch_close_mode {
    SWITCH_CLOSE_AFAR,    /* leaves open the CPUs that must be visited */
    SWITCH_CLOSE_HERE,    /* the program runs on the CPU */
    SWITCH_CLOSE_OFFLINE, /* the CPU cannot be visited */
};

/* The argument of the program that closes an epoch. CPUs go on in half `serial % 2`. */
struct switch_close_request {
    __u64 serial;
    __u64 mode;
    __u64 first_cpu;
    __u64 n_cpus; /* at most SWITCH_CLOSE_BATCH */
    /* A busy CPU's counts may go to the next epoch if they began no longer ago than this. */
    __u64 counter_lag_ns;
    /* So that they will have at the next close, any switch reads them from this long on, at this spacing. */
    __u64 counters_due_in_ns;
    __u64 counter_spacing_ns;
};

/* News for the daemon is a new cgroup, or this number alone: a CPU's cells are running low. */
#define SWITCH_NEWS_CROWDED 0

/* The record ends with the name's NUL. */
struct switch_mkdir {
    __u64 id;
    __u64 parent_id;
    char name[264];
};
