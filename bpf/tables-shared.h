/*
 * The hash tables that the switch probe books into, as its kernel side and the daemon both see them.
 *
 * Each CPU has two halves, and each half one table of each kind. Rows are taken in order and chained by bucket, so
 * draining costs nothing for the unused ones. The daemon places and sizes a table while its half is closed: in an array
 * that is there from the start, or, if the CPU needs more, in an extension that it can replace.
 */
#pragma once

#include <linux/types.h>

enum table_kind {
    TABLE_CELLS,   /* struct switch_cell */
    TABLE_PAIRS,   /* struct switch_pair */
    TABLE_PLACES,  /* struct counter_place */
    TABLE_THREADS, /* struct thread_pair */
    TABLE_LONGEST, /* struct longest_wait */
    TABLE_KINDS,
};

/* What every row begins with. A link is a slot's number plus 1, or 0. */
struct table_row {
    __u64 id;
    __u32 tag;  /* the rest of the key */
    __u16 next; /* in this row's bucket */
    __u16 head; /* of the bucket that has this slot's number */
};

/* Any multiple of this many rows ends with a cache line, so that CPUs share none. */
#define TABLE_SLOT_STEP 8U
#define TABLE_SLOT_LIMIT (65536U - TABLE_SLOT_STEP)

/* A row's index is its place in the first array, or this plus its place in a half's extension. */
#define TABLE_EXTENSION(half) ((2U + (half)) << 30)
#define TABLE_INDEX_LIMIT (1U << 30)

struct table {
    /* The daemon writes these. */
    __u32 first; /* index */
    __u32 n_slots;

    __u32 n_used;
    __u32 n_refused; /* bookings that had to go to a row of many */
};

/* One half of one CPU, numbered 2 * cpu + half. */
struct tables {
    struct table of[TABLE_KINDS];
} __attribute__((aligned(64)));

/* From 0 to n_buckets - 1. */
static inline __u32 table_bucket(__u64 id, __u32 tag, __u32 n_buckets) {
    return (__u32)(((((id + ((__u64)tag << 20)) * 0x9E3779B97F4A7C15ULL) >> 32) * n_buckets) >> 32);
}

/*
 * The last cells of a table are held back in four equal shares, which bpf/switch-cells.bpf.h hands out. Returns how
 * many come before so many shares.
 */
static inline __u32 cells_before_shares(__u32 n_slots, __u32 n_shares) {
    return n_slots - n_shares * (n_slots < 512 ? n_slots / 16 : 32);
}

/* The cells that any cgroup may have, and the number at which the daemon is woken to make room. */
#define CELLS_FOR_ALL(n_slots) cells_before_shares(n_slots, 4)
#define CELLS_UNTIL_ALARM(n_slots) cells_before_shares(n_slots, 5)

/* The pairs that any culprit may have. */
#define PAIRS_FOR_ALL(n_slots) ((n_slots) / 2)

/* The places that any cgroup may have. Two are held back, for the idle task and for the cgroups that find no room. */
#define PLACES_FOR_ALL(n_slots) ((n_slots)-2)
