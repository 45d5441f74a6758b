#include "store/disk/disk-writer.h"

#include <string.h>

#include "base/array.h"
#include "base/quantity.h"
#include "store/retention.h"

/* The pages that changing one record may touch besides its own. */
#define RECORD_OVERHEAD (UINT64_C(2) * DATABASE_PAGE_SIZE)

typedef struct Change {
    uint64_t key;
    size_t offset;
    size_t size; /* 0 deletes */
} Change;

/* A copy, so that the catalog is not locked while the disk works. */
typedef struct Batch {
    Change *changes;
    size_t n_changes;
    size_t capacity;
    Buffer data;
    size_t n_stale;
    uint64_t cost;
    bool is_last;
    uint64_t oversize; /* of a record that can never be written */
} Batch;

static void batch_clear(Batch *batch) {
    free(batch->changes);
    buffer_clear(&batch->data);
}

static int batch_add(Batch *batch, uint64_t key, const void *data, size_t size) {
    if (ARRAY_RESERVE(batch->changes, batch->capacity, batch->n_changes + 1) < 0)
        return -ENOMEM;
    batch->changes[batch->n_changes++] = (Change){key, batch->data.size, size};
    batch->cost += size + RECORD_OVERHEAD;
    return buffer_append(&batch->data, data, size);
}

static int gather_deletions(const Catalog *catalog, const DiskShares *shares, Batch *batch) {
    for (; batch->n_stale < catalog->n_stale && batch->cost < shares->batch; batch->n_stale++) {
        uint64_t key = catalog->stale[batch->n_stale];
        bool is_back = key_partition(key) < N_PARTITIONS && catalog_find(catalog, key);
        if (!is_back && batch_add(batch, key, NULL, 0) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int gather_additions(const Catalog *catalog, const DiskShares *shares, Batch *batch) {
    for (PartitionId id = 0; id < N_PARTITIONS; id++)
        PARTITION_FOREACH(item, &catalog->partitions[id]) {
            if (item->saved || item->held_back)
                continue;
            if (batch->cost >= shares->batch)
                return 0;
            if (item->size > shares->record)
                batch->oversize = item->size;
            else if (batch_add(batch, item->key, item->data, item->size) < 0)
                return -ENOMEM;
        }
    return 0;
}

static int gather(Archive *archive, const DiskShares *shares, uint64_t used_bytes, Shed *shed, Batch *batch) {
    LOCK_SCOPE(&archive->lock);
    Catalog *catalog = &archive->catalog;
    if (gather_deletions(catalog, shares, batch) < 0)
        return -ENOMEM;
    size_t n_deletions = batch->n_changes;
    uint64_t deletion_cost = batch->cost;
    if (gather_additions(catalog, shares, batch) < 0)
        return -ENOMEM;

    uint64_t needed = used_bytes + (batch->cost - deletion_cost) * 17 / 16 + 4 * RECORD_OVERHEAD;
    if (needed <= shares->file) {
        batch->is_last = batch->cost < shares->batch;
        return 0;
    }

    /* Deletions go first and alone, as only the database can tell how much they free. */
    batch->n_changes = n_deletions;
    if (batch->n_stale > 0)
        return 0;
    if (!shed)
        return -EDQUOT;
    /* Pages that are part empty make the file larger than its records, so this takes a few rounds. */
    retention_shed(catalog, SHORT_OF_DISK, (needed - shares->file) / 2 + shares->batch, shed);
    batch->cost = 0;
    if (gather_deletions(catalog, shares, batch) < 0)
        return -ENOMEM;
    return batch->n_stale > 0 ? 0 : -EFBIG;
}

static int commit(Database *database, const Batch *batch, Error *error) {
    int r = 0;
    for (size_t i = 0; r >= 0 && i < batch->n_changes; i++) {
        const Change *change = &batch->changes[i];
        r = database_put(database, change->key, batch->data.data + change->offset, change->size, error);
    }
    return database_commit(database, r, error);
}

static void record_commit(Archive *archive, const Batch *batch) {
    LOCK_SCOPE(&archive->lock);
    Catalog *catalog = &archive->catalog;
    catalog->n_stale -= batch->n_stale;
    if (batch->n_stale > 0)
        memmove(catalog->stale, catalog->stale + batch->n_stale, catalog->n_stale * sizeof *catalog->stale);

    for (size_t i = 0; i < batch->n_changes; i++) {
        const Change *change = &batch->changes[i];
        Item *item = change->size ? catalog_find(catalog, change->key) : NULL;
        if (item)
            catalog_set_saved(catalog, item);
        else if (change->size)
            catalog_add_stale(catalog, change->key);
    }
}

/* Returns 1 if there may be more to do. */
static int write_batch(Archive *archive, const DiskShares *shares, Shed *shed, Error *error) {
    DatabaseSize size;
    int r = database_size(archive->database, &size, error);
    if (r < 0)
        return r;
    /* The budget was lowered, or the file system is short of space. */
    if (size.file_bytes > shares->file && size.used_bytes < size.file_bytes) {
        r = database_shrink(archive->database, MIN(size.file_bytes - shares->file, 4 * shares->batch), error);
        uint64_t before = size.file_bytes;
        if (r >= 0)
            r = database_size(archive->database, &size, error);
        if (r < 0 || size.file_bytes < before)
            return r < 0 ? r : 1;
    }

    CLEANUP(batch_clear) Batch batch = {0};
    r = gather(archive, shares, size.used_bytes, shed, &batch);
    if (r < 0)
        return r == -ENOMEM ? error_no_memory(error)
                            : error_set(error, r, "disk_limit or the free space leaves no room");
    r = commit(archive->database, &batch, error);
    if (r < 0)
        return r;
    record_commit(archive, &batch);
    if (batch.is_last && batch.oversize)
        return error_set(error, EFBIG,
                         "an epoch takes %s, over a twentieth of the room; raise disk_limit or free some space",
                         size_format(batch.oversize).text);
    return !batch.is_last;
}

int disk_writer_flush(Archive *archive, const DiskShares *shares, Shed *shed, Error *error) {
    int r;
    while ((r = write_batch(archive, shares, shed, error)) > 0) {
        pthread_mutex_unlock(&archive->database_lock);
        pthread_mutex_lock(&archive->database_lock);
    }
    return r;
}
