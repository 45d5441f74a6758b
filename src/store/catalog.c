#include "store/catalog.h"

#include <string.h>

#include "base/array.h"

void catalog_clear(Catalog *catalog) {
    for (PartitionId id = 0; id < N_PARTITIONS; id++) {
        PARTITION_FOREACH(item, &catalog->partitions[id])
            free(item->data);
        free(catalog->partitions[id].items);
    }
    free(catalog->stale);
    *catalog = (Catalog){0};
}

static size_t first_reaching(const Partition *partition, bool by_time, uint64_t least) {
    size_t low = 0;
    for (size_t high = partition->n_items; low < high;) {
        size_t middle = low + (high - low) / 2;
        const Item *item = &partition->items[middle];
        if ((by_time ? (uint64_t)item->header.span.end_ns : key_number(item->key)) < least)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t partition_position(const Partition *partition, uint64_t number) {
    return first_reaching(partition, false, number);
}

size_t partition_position_at(const Partition *partition, int64_t time_ns) {
    return first_reaching(partition, true, (uint64_t)MAX(time_ns, (int64_t)0));
}

Item *catalog_find(const Catalog *catalog, uint64_t key) {
    const Partition *partition = &catalog->partitions[key_partition(key)];
    size_t position = partition_position(partition, key_number(key));
    return position < partition->n_items && partition->items[position].key == key ? &partition->items[position] : NULL;
}

Item *catalog_holder(const Catalog *catalog, unsigned tier, uint64_t epoch) {
    const Partition *partition = &catalog->partitions[tier_partition(tier)];
    size_t after = partition_position(partition, epoch + 1);
    return after > 0 && partition->items[after - 1].header.last >= epoch ? &partition->items[after - 1] : NULL;
}

int catalog_add(Catalog *catalog, const Item *item, const void *data) {
    if (catalog_find(catalog, item->key))
        return -EEXIST;
    Partition *partition = &catalog->partitions[key_partition(item->key)];
    if (ARRAY_RESERVE(partition->items, partition->capacity, partition->n_items + 1) < 0)
        return -ENOMEM;
    char *copy = data ? malloc(item->size) : NULL;
    if (data && !copy)
        return -ENOMEM;

    size_t position = partition_position(partition, key_number(item->key));
    Item *place = &partition->items[position];
    memmove(place + 1, place, (partition->n_items++ - position) * sizeof *place);
    *place = *item;
    place->data = data ? memcpy(copy, data, item->size) : NULL;
    catalog->memory_bytes += ITEM_OVERHEAD + (data ? item->size : 0);
    catalog->unsaved_bytes += item->saved ? 0 : item->size;
    return 0;
}

const Item *catalog_newest(const Catalog *catalog) {
    const Item *newest = NULL;
    for (unsigned tier = 0; tier < N_TIERS; tier++) {
        const Item *last = partition_last(&catalog->partitions[tier_partition(tier)]);
        if (last && (!newest || last->header.last > newest->header.last))
            newest = last;
    }
    return newest;
}

void catalog_set_saved(Catalog *catalog, Item *item) {
    if (!item->saved)
        catalog->unsaved_bytes -= item->size;
    item->saved = true;
}

void catalog_release(Catalog *catalog, Item *item) {
    if (item->data)
        catalog->memory_bytes -= item->size;
    free(TAKE_PTR(item->data));
}

void catalog_add_stale(Catalog *catalog, uint64_t key) {
    if (ARRAY_RESERVE(catalog->stale, catalog->stale_capacity, catalog->n_stale + 1) >= 0)
        catalog->stale[catalog->n_stale++] = key;
}

void catalog_drop(Catalog *catalog, Item *item) {
    if (item->dropped)
        return;
    if (item->saved)
        catalog_add_stale(catalog, item->key);
    else
        catalog->unsaved_bytes -= item->size;
    catalog_release(catalog, item);
    catalog->memory_bytes -= ITEM_OVERHEAD;
    item->dropped = true;

    bool is_summarised = key_partition(item->key) == PARTITION_TOP_TIER;
    for (unsigned tier = N_KEPT_TIERS; is_summarised && tier < N_TIERS; tier++) {
        Item *summary = catalog_holder(catalog, tier, item->header.first);
        if (summary)
            catalog_drop(catalog, summary);
    }
}

void catalog_sweep(Catalog *catalog) {
    for (PartitionId id = 0; id < N_PARTITIONS; id++) {
        Partition *partition = &catalog->partitions[id];
        size_t n_kept = 0;
        for (size_t i = 0; i < partition->n_items; i++)
            if (!partition->items[i].dropped && n_kept++ != i)
                partition->items[n_kept - 1] = partition->items[i];
        partition->n_items = n_kept;
    }
}
