#include "store/retention.h"

#include "base/clock.h"
#include "store/cover.h"
#include "store/note.h"

/* An epoch that spans a suspend must not age a week of history out. */
#define RECORDED_PER_EPOCH_LIMIT_NS (10 * NS_PER_MINUTE)

/* Enough for a default diff, which then waits for no disk. */
#define CACHED_NS (150 * NS_PER_SECOND)

#define PINNED_PER_INCIDENT_NS (15 * NS_PER_MINUTE)
#define PINNED_ITEM_LIMIT 20000

/* Under pressure the top tier, which alone has the oldest days, may be this many times as large as each other. */
#define TOP_TIER_SHARES 4

/* Marks travel with every query. */
#define USER_MARK_LIMIT 1000
#define AUTOMATIC_MARK_LIMIT 200
#define INCIDENT_RECORD_LIMIT 2000
#define INCIDENT_BYTES_LIMIT (UINT64_C(4) << 20)

static Partition *tier_of(Catalog *catalog, unsigned tier) {
    return &catalog->partitions[tier_partition(tier)];
}

/* The finest item of a coarser tier that this one is part of, or NULL. */
static const Item *parent_of(Catalog *catalog, const Item *item, unsigned tier) {
    while (++tier < N_KEPT_TIERS) {
        const Item *candidate = catalog_holder(catalog, tier, item->header.first);
        if (candidate && !candidate->dropped && candidate->header.last >= item->header.last)
            return candidate;
    }
    return NULL;
}

static bool may_leave(const Item *item, const Item *parent) {
    return parent && !parent->pinned && (parent->saved || !item->saved);
}

/* Drops unused dictionaries, and epochs that have lost theirs; frees those that no epoch in memory needs. */
static void sweep_with_dictionaries(Catalog *catalog) {
    Partition *dictionaries = &catalog->partitions[PARTITION_DICTIONARIES];
    PARTITION_FOREACH(dictionary, dictionaries)
        dictionary->pinned = dictionary->cached = false;

    for (unsigned tier = 0; tier < N_TIERS; tier++) {
        Item *dictionary = NULL;
        PARTITION_FOREACH(item, tier_of(catalog, tier)) {
            if (item->dropped || !item->dictionary_id)
                continue;
            if (!dictionary || key_number(dictionary->key) != item->dictionary_id)
                dictionary = catalog_find(catalog, item_key(PARTITION_DICTIONARIES, item->dictionary_id));
            if (!dictionary) {
                catalog_drop(catalog, item);
                continue;
            }
            dictionary->pinned = true;
            dictionary->cached |= item->data != NULL;
        }
    }
    PARTITION_FOREACH(dictionary, dictionaries) {
        if (!dictionary->pinned)
            catalog_drop(catalog, dictionary);
        else if (dictionary->saved && !dictionary->cached)
            catalog_release(catalog, dictionary);
    }
    catalog_sweep(catalog);
}

typedef struct PinBudget {
    int64_t bytes;
    int64_t n_items;
} PinBudget;

static bool pin_item(Catalog *catalog, Item *item, unsigned tier, PinBudget *budget) {
    const Partition *finer = tier_of(catalog, tier - 1);
    size_t end = partition_position(finer, item->header.last + 1);
    for (size_t i = partition_position(finer, item->header.first); i < end; i++) {
        budget->bytes -= finer->items[i].size;
        budget->n_items--;
    }
    item->pinned = budget->bytes >= 0 && budget->n_items >= 0;
    return item->pinned;
}

static bool pin_span(Catalog *catalog, Span span, PinBudget *budget) {
    int64_t end_ns = MIN(span.end_ns, span.start_ns + PINNED_PER_INCIDENT_NS);
    for (unsigned tier = TOP_TIER; tier > 0; tier--) {
        Partition *partition = tier_of(catalog, tier);
        for (size_t i = partition_position_at(partition, span.start_ns + 1);
             i < partition->n_items && partition->items[i].header.span.start_ns < end_ns; i++)
            if (!partition->items[i].pinned && !pin_item(catalog, &partition->items[i], tier, budget))
                return false;
    }
    return true;
}

static Span span_to_pin(const Partition *incidents, size_t position) {
    Note note = note_of(&incidents->items[position]);
    bool goes_on = note.numbers[NOTE_INCIDENT_GOES_ON];
    for (size_t later = position + 1; goes_on && later < incidents->n_items; later++)
        goes_on = note_of(&incidents->items[later]).numbers[NOTE_INCIDENT_ID] != note.numbers[NOTE_INCIDENT_ID];
    return (Span){note.span.start_ns, goes_on ? INT64_MAX : note.span.end_ns};
}

static void pin_incidents(Catalog *catalog, uint64_t bytes) {
    for (unsigned tier = 1; tier < N_KEPT_TIERS; tier++)
        PARTITION_FOREACH(item, tier_of(catalog, tier))
            item->pinned = false;
    PinBudget budget = {(int64_t)bytes, PINNED_ITEM_LIMIT};
    const Partition *incidents = &catalog->partitions[PARTITION_INCIDENTS];
    for (size_t i = incidents->n_items; i > 0 && pin_span(catalog, span_to_pin(incidents, i - 1), &budget);)
        i--;
}

static int64_t recorded_ns(const EpochHeader *header) {
    uint64_t n_epochs = MIN(header->n_epochs, UINT64_C(1) << 20);
    return (int64_t)MIN(header->covered_ns, n_epochs * RECORDED_PER_EPOCH_LIMIT_NS);
}

/* For each tier, the moment after which as much time was recorded as it keeps; 0 if history is shorter. */
static void find_cutoffs(const Catalog *catalog, const StoreLimits *limits, int64_t cutoff_ns[N_KEPT_TIERS]) {
    int64_t left_ns = 0;
    COVER_FOREACH(root, catalog, &all_history, 0)
        left_ns += recorded_ns(&root->header);
    COVER_FOREACH(root, catalog, &all_history, 0) {
        int64_t length_ns = recorded_ns(&root->header);
        for (unsigned tier = 0; tier < N_KEPT_TIERS; tier++) {
            int64_t excess_ns = left_ns - limits->keep_ns[tier];
            if (excess_ns > 0)
                cutoff_ns[tier] = root->header.span.end_ns - MAX(length_ns - excess_ns, (int64_t)0);
        }
        left_ns -= length_ns;
    }
}

/* Keeps the newest boot or first start however old, so that a query about it can say when it was. */
static void age_notes(Catalog *catalog, int64_t history_start_ns) {
    bool seen_boot = false;
    for (PartitionId id = PARTITION_MARKS; id <= PARTITION_INCIDENTS; id++)
        for (size_t i = catalog->partitions[id].n_items; i-- > 0;) {
            Item *item = &catalog->partitions[id].items[i];
            uint64_t kind = note_of(item).numbers[NOTE_MARK_KIND];
            if (id == PARTITION_MARKS && !seen_boot && (kind == MARK_BOOT || kind == MARK_START))
                seen_boot = true;
            else if (item->header.span.end_ns < history_start_ns - NS_PER_MINUTE)
                catalog_drop(catalog, item);
        }
}

void retention_age(Catalog *catalog, const Cursors *cursors, const StoreLimits *limits, uint64_t pin_budget) {
    const Item *oldest = cover_next(catalog, &all_history, 0);
    int64_t history_start_ns = oldest ? oldest->header.span.start_ns : 0;
    int64_t cutoff_ns[N_KEPT_TIERS] = {0};
    find_cutoffs(catalog, limits, cutoff_ns);
    pin_incidents(catalog, pin_budget);

    int64_t forgotten_ns = 0;
    for (unsigned tier = N_KEPT_TIERS; tier-- > 0;)
        PARTITION_FOREACH(item, tier_of(catalog, tier)) {
            int64_t end_ns = item->header.span.end_ns;
            if (end_ns > cutoff_ns[tier])
                break;
            if (tier == TOP_TIER)
                forgotten_ns = end_ns;
            const Item *parent = parent_of(catalog, item, tier);
            if (end_ns <= forgotten_ns || (may_leave(item, parent) && parent->header.span.end_ns <= cutoff_ns[tier] &&
                                           !cursors_divide(cursors, &parent->header)))
                catalog_drop(catalog, item);
        }
    age_notes(catalog, history_start_ns);
    sweep_with_dictionaries(catalog);
}

void retention_hold_back(Catalog *catalog, uint64_t bytes) {
    Partition *sampled = tier_of(catalog, 0);
    uint64_t held_bytes = 0;
    for (size_t i = sampled->n_items; i-- > 0;) {
        Item *item = &sampled->items[i];
        const Item *parent = item->saved ? NULL : parent_of(catalog, item, 0);
        held_bytes += item->saved ? 0 : item->size;
        item->held_back = parent && !parent->pinned && held_bytes <= bytes;
    }
}

void retention_trim_notes(Catalog *catalog, const StoreLimits *limits) {
    Partition *states = &catalog->partitions[PARTITION_STATE];
    for (size_t i = 0; i + 1 < states->n_items; i++)
        catalog_drop(catalog, &states->items[i]);

    Partition *marks = &catalog->partitions[PARTITION_MARKS];
    size_t n_marks[N_MARK_KINDS] = {0};
    for (size_t i = marks->n_items; i-- > 0;) {
        uint64_t kind = note_of(&marks->items[i]).numbers[NOTE_MARK_KIND];
        if (++n_marks[kind] > (kind == MARK_USER ? USER_MARK_LIMIT : AUTOMATIC_MARK_LIMIT))
            catalog_drop(catalog, &marks->items[i]);
    }

    Partition *incidents = &catalog->partitions[PARTITION_INCIDENTS];
    uint64_t bytes_limit = MIN(INCIDENT_BYTES_LIMIT, MIN(limits->memory_bytes, limits->disk_bytes) / 8);
    uint64_t bytes = 0;
    for (size_t i = incidents->n_items; i-- > 0;) {
        bytes += incidents->items[i].size;
        if (bytes > bytes_limit || incidents->n_items - i > INCIDENT_RECORD_LIMIT)
            catalog_drop(catalog, &incidents->items[i]);
    }
    catalog_sweep(catalog);
}

/* What dropping an item would gain; one that weighs nothing is left alone, unless it is held back. */
static uint64_t weigh(Pressure pressure, const Item *item) {
    if (pressure == SHORT_OF_MEMORY_FOR_BYTES)
        return item->saved ? 0 : item->size + ITEM_OVERHEAD;
    return pressure == SHORT_OF_DISK ? (item->held_back ? 0 : item->size) : ITEM_OVERHEAD;
}

typedef struct Shedding {
    Catalog *catalog;
    Pressure pressure;
    uint64_t weights[N_KEPT_TIERS];
    size_t next_group[N_KEPT_TIERS];
    size_t next_oldest[N_KEPT_TIERS];
    Shed *shed;
} Shedding;

static bool can_shed(const Shedding *shedding, const Item *item) {
    return !item->dropped && (item->held_back || weigh(shedding->pressure, item) > 0);
}

static void shed_through(Shedding *shedding, unsigned tier, size_t *position, uint64_t last_epoch) {
    Partition *partition = tier_of(shedding->catalog, tier);
    for (; *position < partition->n_items && partition->items[*position].header.last <= last_epoch; (*position)++) {
        Item *item = &partition->items[*position];
        if (!can_shed(shedding, item))
            continue;
        shedding->weights[tier] -= weigh(shedding->pressure, item);
        shedding->shed->bytes += weigh(shedding->pressure, item);
        catalog_drop(shedding->catalog, item);
    }
}

/* Costs resolution only. */
static bool shed_oldest_group(Shedding *shedding, unsigned tier) {
    const Partition *partition = tier_of(shedding->catalog, tier);
    for (size_t *position = &shedding->next_group[tier]; *position < partition->n_items; (*position)++) {
        const Item *item = &partition->items[*position];
        const Item *parent = can_shed(shedding, item) ? parent_of(shedding->catalog, item, tier) : NULL;
        if (may_leave(item, parent)) {
            shed_through(shedding, tier, position, parent->header.last);
            return true;
        }
    }
    return false;
}

/* Drops the oldest time from every tier. */
static bool shed_oldest_time(Shedding *shedding) {
    const Item *oldest = NULL;
    for (unsigned tier = 0; tier < N_KEPT_TIERS; tier++) {
        const Partition *partition = tier_of(shedding->catalog, tier);
        size_t *position = &shedding->next_oldest[tier];
        while (*position < partition->n_items && !can_shed(shedding, &partition->items[*position]))
            (*position)++;
        if (*position < partition->n_items &&
            (!oldest || partition->items[*position].header.first <= oldest->header.first))
            oldest = &partition->items[*position];
    }
    if (!oldest)
        return false;
    shedding->shed->n_epochs += oldest->header.n_epochs;
    for (unsigned tier = 0; tier < N_KEPT_TIERS; tier++)
        shed_through(shedding, tier, &shedding->next_oldest[tier], oldest->header.last);
    return true;
}

void retention_shed(Catalog *catalog, Pressure pressure, uint64_t bytes, Shed *shed) {
    Shedding shedding = {.catalog = catalog, .pressure = pressure, .shed = shed};
    for (unsigned tier = 0; tier < N_KEPT_TIERS; tier++)
        PARTITION_FOREACH(item, tier_of(catalog, tier))
            shedding.weights[tier] += weigh(pressure, item);

    bool exhausted[N_KEPT_TIERS] = {0};
    for (uint64_t goal = shed->bytes + bytes; shed->bytes < goal;) {
        unsigned fullest = TOP_TIER;
        uint64_t most = shedding.weights[TOP_TIER] / TOP_TIER_SHARES;
        for (unsigned tier = 0; tier < TOP_TIER; tier++)
            if (!exhausted[tier] && shedding.weights[tier] > most) {
                fullest = tier;
                most = shedding.weights[tier];
            }
        if (fullest < TOP_TIER)
            exhausted[fullest] = !shed_oldest_group(&shedding, fullest);
        else if (!shed_oldest_time(&shedding))
            break;
    }
    sweep_with_dictionaries(catalog);
}

static void release_saved(Catalog *catalog, int64_t before_ns, uint64_t until_bytes) {
    for (unsigned tier = 0; tier < N_TIERS; tier++)
        PARTITION_FOREACH(item, tier_of(catalog, tier))
            if (item->saved && item->header.span.end_ns < before_ns && catalog->memory_bytes > until_bytes)
                catalog_release(catalog, item);
    sweep_with_dictionaries(catalog);
}

void retention_release_old(Catalog *catalog) {
    const Item *newest = catalog_newest(catalog);
    if (newest)
        release_saved(catalog, newest->header.span.end_ns - CACHED_NS, 0);
}

uint64_t retention_fit_memory(Catalog *catalog, uint64_t bytes) {
    if (catalog->memory_bytes <= bytes)
        return 0;
    release_saved(catalog, INT64_MAX, bytes);

    /* The index of what is on disk must leave room for what is not there yet. */
    uint64_t index_bytes = 0;
    for (unsigned tier = 0; tier < N_KEPT_TIERS; tier++)
        index_bytes += tier_of(catalog, tier)->n_items * ITEM_OVERHEAD;
    Shed shed = {0};
    if (catalog->memory_bytes > bytes && index_bytes > bytes / 4 * 3)
        retention_shed(catalog, SHORT_OF_MEMORY_FOR_INDEX, index_bytes - bytes / 4 * 3, &shed);
    if (catalog->memory_bytes > bytes)
        retention_shed(catalog, SHORT_OF_MEMORY_FOR_BYTES, catalog->memory_bytes - bytes, &shed);
    return shed.n_epochs;
}
