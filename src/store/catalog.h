/*
 * The index of everything in a history, always in memory. An item's bytes are in memory, in the database or in both.
 * Epochs form a forest: an item of a coarser tier is the sum of a run of finer ones, which may have gone since.
 */
#pragma once

#include "store/history.h"

/*
 * Tier 0 holds the epochs as they were sampled, and the top tier reaches back furthest. Those above it are summaries,
 * which only spare reading: each goes as soon as any part of it does.
 */
#define TOP_TIER 3U
#define N_KEPT_TIERS (TOP_TIER + 1)
#define N_TIERS (N_KEPT_TIERS + 2)

/* These numbers are stored. Writing goes in this order, so nothing reaches the disk before what it needs. */
typedef enum PartitionId {
    PARTITION_STATE,
    PARTITION_MARKS,
    PARTITION_INCIDENTS,
    PARTITION_DICTIONARIES,
    PARTITION_TOP_TIER,
    PARTITION_SAMPLED = PARTITION_TOP_TIER + TOP_TIER,
    N_PARTITIONS = PARTITION_TOP_TIER + N_TIERS,
} PartitionId;

static inline PartitionId tier_partition(unsigned tier) {
    return (PartitionId)(tier > TOP_TIER ? PARTITION_TOP_TIER + tier : PARTITION_SAMPLED - tier);
}

static inline unsigned partition_tier(PartitionId partition) {
    return partition > PARTITION_SAMPLED ? partition - PARTITION_TOP_TIER : PARTITION_SAMPLED - partition;
}

/* A key is a partition and a number: an epoch's first, a dictionary's id, or a note's sequence number. */
#define KEY_NUMBER_BITS 56
#define KEY_NUMBER_LIMIT ((UINT64_C(1) << KEY_NUMBER_BITS) - 1)

static inline uint64_t item_key(PartitionId partition, uint64_t number) {
    return (uint64_t)partition << KEY_NUMBER_BITS | (number & KEY_NUMBER_LIMIT);
}

static inline PartitionId key_partition(uint64_t key) {
    return (PartitionId)MIN(key >> KEY_NUMBER_BITS, (uint64_t)N_PARTITIONS);
}

static inline uint64_t key_number(uint64_t key) {
    return key & KEY_NUMBER_LIMIT;
}

typedef struct Item {
    uint64_t key;
    EpochHeader header; /* a note has only the span */
    uint64_t dictionary_id;
    char *data; /* NULL if it is in the database only; notes always have it */
    uint32_t size;
    SectionMask sections;
    bool saved;
    bool in_journal; /* and so safe from a crash until it is saved */
    bool held_back;  /* a single epoch that stays in memory, as its sum is written */
    bool dropped;    /* and gone at the next catalog_sweep() */
    bool pinned;     /* an epoch's finer epochs, or a dictionary, must stay */
    bool cached;     /* a dictionary that an epoch in memory needs */
} Item;

static inline bool item_is_at_risk(const Item *item) {
    return !item->saved && !item->in_journal && !item->held_back;
}

/* What an item costs besides its bytes: its partition has room to spare. */
#define ITEM_OVERHEAD (2 * sizeof(Item))

/* In order of key. */
typedef struct Partition {
    Item *items;
    size_t n_items;
    size_t capacity;
} Partition;

#define PARTITION_FOREACH(item, partition) \
    for (Item * (item) = (partition)->items; (item) && (item) < (partition)->items + (partition)->n_items; (item)++)

/* A zeroed Catalog is empty. */
typedef struct Catalog {
    Partition partitions[N_PARTITIONS];
    uint64_t *stale; /* the keys of rows that are still to be deleted from the database */
    size_t n_stale;
    size_t stale_capacity;
    uint64_t memory_bytes;
    uint64_t unsaved_bytes;
} Catalog;

/* What left before its time. */
typedef struct Shed {
    uint64_t bytes;
    uint64_t n_epochs; /* sampled ones that no tier has any more; the rest cost resolution only */
} Shed;

void catalog_clear(Catalog *catalog);

/* Adds the item with a copy of its bytes, unless those are NULL. Returns 0, -EEXIST or -ENOMEM. */
MUST_CHECK int catalog_add(Catalog *catalog, const Item *item, const void *data);

/* Items move whenever one is added or swept away. */
Item *catalog_find(const Catalog *catalog, uint64_t key);

/* The position of the first item whose number is at least this. */
size_t partition_position(const Partition *partition, uint64_t number);

/* The same for the first epoch of a tier that ends at this time or later. */
size_t partition_position_at(const Partition *partition, int64_t time_ns);

static inline Item *partition_last(const Partition *partition) {
    return partition->n_items ? &partition->items[partition->n_items - 1] : NULL;
}

/* The tier's item that has this epoch in it, or NULL. */
Item *catalog_holder(const Catalog *catalog, unsigned tier, uint64_t epoch);

/* The newest epoch of any tier, or NULL. */
const Item *catalog_newest(const Catalog *catalog);

/* The number of the newest sampled epoch in any tier, or 0. */
static inline uint64_t catalog_last_epoch(const Catalog *catalog) {
    const Item *newest = catalog_newest(catalog);
    return newest ? newest->header.last : 0;
}

void catalog_set_saved(Catalog *catalog, Item *item);

/* Frees a saved item's bytes. */
void catalog_release(Catalog *catalog, Item *item);

/* Dropping leaves items in place, so that it can be done while walking. Sweep before anything else reads. */
void catalog_drop(Catalog *catalog, Item *item);
void catalog_sweep(Catalog *catalog);

/* Without memory the row stays, and is found again at the next start. */
void catalog_add_stale(Catalog *catalog, uint64_t key);
