#include "store/archive.h"

#include "base/packed-bytes.h"
#include "store/cover.h"
#include "store/epoch-codec.h"
#include "store/note.h"

void archive_clear(Archive *archive) {
    archive->database = database_close(archive->database);
    catalog_clear(&archive->catalog);
    dictionaries_clear(&archive->dictionaries);
}

int item_of_epoch(PartitionId partition, const void *packed, size_t size, Item *ret, Error *error) {
    PackedPreamble preamble;
    int r = epoch_peek_packed(packed, size, &preamble, error);
    if (r < 0)
        return r;
    const EpochHeader *header = &preamble.header;
    if (header->first == 0 || header->last >= KEY_NUMBER_LIMIT || header->n_epochs == 0 ||
        header->n_epochs > header->last - header->first + 1 || preamble.dictionary_id > KEY_NUMBER_LIMIT)
        return error_set(error, EBADMSG, "an epoch has impossible numbers");
    *ret = (Item){
        .key = item_key(partition, header->first),
        .header = *header,
        .dictionary_id = preamble.dictionary_id,
        .size = (uint32_t)size,
        .sections = preamble.section_ids & ALL_SECTIONS,
    };
    return 0;
}

typedef struct Loader {
    Catalog *catalog;
    Database *database;
    uint64_t check_bytes;
    uint64_t n_invalid;
    Buffer data;
} Loader;

static bool comes_before(const EpochHeader *earlier, const EpochHeader *later) {
    return earlier->last < later->first && earlier->span.end_ns <= later->span.start_ns;
}

static bool describe_epoch(const Catalog *catalog, const void *data, size_t size, Item *item) {
    uint64_t key = item->key;
    if (item_of_epoch(key_partition(key), data, size, item, NULL) < 0 || item->key != key)
        return false;
    const Partition *partition = &catalog->partitions[key_partition(key)];
    size_t position = partition_position(partition, item->header.first);
    if (position > 0 && !comes_before(&partition->items[position - 1].header, &item->header))
        return false;
    /* A single epoch that was held back reaches the journal after later ones, and after its sum. */
    return position == partition->n_items ||
           (key_partition(key) == tier_partition(0) && catalog_holder(catalog, 1, item->header.first) &&
            comes_before(&item->header, &partition->items[position].header));
}

static bool describe_note(const void *data, size_t size, Item *item) {
    Note note;
    if (!note_unpack(data, size, &note) || note.key != item->key)
        return false;
    item->header.span = note.span;
    return true;
}

/* Fills in an item that has its key, and tells whether the record is valid, and fits among those of its partition. */
static bool describe(const Catalog *catalog, const void *data, size_t size, Item *item) {
    PartitionId partition = key_partition(item->key);
    if (partition == PARTITION_DICTIONARIES)
        return dictionary_peek_id(data, size) == key_number(item->key);
    return partition < PARTITION_DICTIONARIES ? describe_note(data, size, item)
                                              : partition < N_PARTITIONS && describe_epoch(catalog, data, size, item);
}

int catalog_adopt(Catalog *catalog, uint64_t key, const void *data, size_t size) {
    Item item = {.key = key};
    if (!describe(catalog, data, size, &item))
        return 0;
    item.size = (uint32_t)size;
    return catalog_add(catalog, &item, data) == -ENOMEM ? -ENOMEM : 0;
}

static int load_record(uint64_t key, size_t size, void *context, Error *error) {
    Loader *loader = context;
    PartitionId partition = key_partition(key);
    bool is_note = partition < PARTITION_DICTIONARIES;
    bool whole = is_note || size <= loader->check_bytes;
    loader->check_bytes -= MIN(size, loader->check_bytes);
    int r = database_get(loader->database, key, whole ? size : PACKED_PREAMBLE_LIMIT, &loader->data, error);
    if (r < 0)
        return r;

    Item item = {.key = key};
    const Buffer *data = &loader->data;
    if ((whole && !checksum_holds(data->data, data->size)) ||
        !describe(loader->catalog, data->data, data->size, &item)) {
        loader->n_invalid++;
        catalog_add_stale(loader->catalog, key);
        return 0;
    }
    item.size = (uint32_t)size;
    item.saved = true;
    return catalog_add(loader->catalog, &item, is_note ? loader->data.data : NULL) < 0 ? error_no_memory(error) : 0;
}

int catalog_load(Catalog *catalog, Database *database, uint64_t check_bytes, uint64_t *n_invalid, Error *error) {
    Loader loader = {.catalog = catalog, .database = database, .check_bytes = check_bytes};
    int r = database_scan(database, load_record, &loader, error);
    buffer_clear(&loader.data);
    if (r >= 0)
        cover_drop_orphans(catalog);
    *n_invalid += loader.n_invalid;
    return r;
}
