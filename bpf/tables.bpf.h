/* Finds and takes rows of the tables that bpf/tables-shared.h describes. Only their own CPU's writer may call. */
#pragma once

#include "counters-shared.h"
#include "kernel.bpf.h"
#include "switch-shared.h"

/* There are as many buckets as slots. Past this, which chance never reaches, a key gets a second row. */
#define CHAIN_LIMIT 16
#define NO_ROW (TABLE_INDEX_LIMIT - 1)

/*
 * The verifier goes through a global function once, however many callers and loops lead to it. In return it must give
 * a number, and test its pointers for NULL.
 */
#define GLOBAL __noinline

/* The loader sets the sizes. */
#define ARRAY(value_type, flags)                \
    struct {                                    \
        __uint(type, BPF_MAP_TYPE_ARRAY);       \
        __uint(map_flags, flags);               \
        __uint(max_entries, 1);                 \
        __uint(key_size, sizeof(__u32));        \
        __uint(value_size, sizeof(value_type)); \
    }
#define SHARED_ARRAY(value_type) ARRAY(value_type, BPF_F_MMAPABLE)
#define ARRAY_OF(length, inner)                   \
    struct {                                      \
        __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS); \
        __uint(max_entries, length);              \
        __type(key, __u32);                       \
        __array(values, inner);                   \
    }

/* The kernel inlines a lookup only in an array of a fixed size, which is why tables do not all lie in extensions. */
#define TABLE_MAPS(name, row_type)            \
    SHARED_ARRAY(row_type) name SEC(".maps"); \
    ARRAY_OF(2, ARRAY(row_type, BPF_F_MMAPABLE | BPF_F_INNER_MAP)) more_##name SEC(".maps")

SHARED_ARRAY(struct tables) switch_tables SEC(".maps");
TABLE_MAPS(cells, struct switch_cell);
TABLE_MAPS(pairs, struct switch_pair);
TABLE_MAPS(places, struct counter_place);
TABLE_MAPS(threads, struct thread_pair);
TABLE_MAPS(longest, struct longest_wait);

static __always_inline struct table *table_of(__u32 tables, enum table_kind kind) {
    struct tables *found = bpf_map_lookup_elem(&switch_tables, &tables);
    return found ? &found->of[kind] : NULL;
}

/* An array of these would be data with addresses of maps in it, which a program cannot have. */
#define MAP_OF_KIND(kind, prefix)                         \
    ((kind) == TABLE_CELLS     ? (void *)&prefix##cells   \
     : (kind) == TABLE_PAIRS   ? (void *)&prefix##pairs   \
     : (kind) == TABLE_PLACES  ? (void *)&prefix##places  \
     : (kind) == TABLE_THREADS ? (void *)&prefix##threads \
                               : (void *)&prefix##longest)

/* NULL for NO_ROW. `kind` must be a constant. */
static __always_inline void *row_at(enum table_kind kind, __u32 index) {
    void *first = MAP_OF_KIND(kind, );
    void *more = MAP_OF_KIND(kind, more_);
    __u32 key = index;
    if (likely(index < TABLE_INDEX_LIMIT)) {
        void *row = bpf_map_lookup_elem(first, &key);
        /* Were the two lookups merged into one call, the kernel could not inline this one. */
        barrier_var(row);
        return row;
    }
    key = index >= TABLE_EXTENSION(1);
    void *extension = bpf_map_lookup_elem(more, &key);
    key = index % TABLE_INDEX_LIMIT;
    return extension ? bpf_map_lookup_elem(extension, &key) : NULL;
}

static __always_inline bool row_has_key(const struct table_row *row, __u64 id, __u32 tag) {
    return row && row->id == id && row->tag == tag;
}

/* Returns the index of the key's row. It takes a new one only while fewer than `limit` are in use, or gives NO_ROW. */
static __always_inline __u32 row_claim(enum table_kind kind, struct table *table, __u64 id, __u32 tag, __u32 limit) {
    if (!table || !table->n_slots)
        return NO_ROW;
    struct table_row *bucket = row_at(kind, table->first + table_bucket(id, tag, table->n_slots));
    if (!bucket)
        return NO_ROW;
    __u32 link = bucket->head;
#pragma nounroll
    for (int step = 0; link && step < CHAIN_LIMIT; step++) {
        const struct table_row *row = row_at(kind, table->first + link - 1);
        if (row_has_key(row, id, tag))
            return table->first + link - 1;
        link = row ? row->next : 0;
    }

    struct table_row *row = table->n_used < limit ? row_at(kind, table->first + table->n_used) : NULL;
    if (!row)
        return NO_ROW;
    row->id = id;
    row->tag = tag;
    row->next = bucket->head;
    bucket->head = ++table->n_used;
    return table->first + table->n_used - 1;
}
