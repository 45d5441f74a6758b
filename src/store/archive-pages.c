/* Each record is chosen under the lock and read outside it, and is chosen again if it leaves meanwhile. */
#include "store/archive-pages.h"

#include "store/cover.h"

typedef struct Paging {
    Archive *archive;
    const PageRequest *request;
    Buffer *page;
    uint64_t after_epoch;
    Cursor *cursor;
    uint64_t new_dictionaries[NEW_DICTIONARIES_IN_PAGE];
    size_t n_new_dictionaries;
} Paging;

static const Item *next_in_tier(const Catalog *catalog, const PageRequest *request, uint64_t after_epoch) {
    const Partition *partition = &catalog->partitions[tier_partition(request->only_tier)];
    size_t position = partition_position(partition, MAX(after_epoch + 1, request->read.first_epoch));
    bool is_within =
        position < partition->n_items && partition->items[position].header.last <= request->read.last_epoch;
    return is_within ? &partition->items[position] : NULL;
}

/* Returns 1 with a copy of the item, 0 at the end, or -ESTALE if the cover is cut. */
static int choose_next(Paging *paging, Item *ret) {
    Archive *archive = paging->archive;
    const PageRequest *request = paging->request;
    LOCK_SCOPE(&archive->lock);
    const Item *item = request->only_tier ? next_in_tier(&archive->catalog, request, paging->after_epoch)
                                          : cover_next(&archive->catalog, &request->read, paging->after_epoch);
    uint64_t first_in_sum = request->first_in_sum ?: request->after_epoch + 1;
    if (!request->only_tier && (!item || item->header.first != paging->after_epoch + 1) &&
        cover_is_cut(&archive->catalog, first_in_sum, paging->after_epoch))
        return -ESTALE;

    paging->cursor = cursor_set(&archive->cursors, paging->cursor, paging->after_epoch, item ? item->header.last : 0);
    if (item)
        *ret = *item;
    else
        *paging->cursor = (Cursor){0};
    return item != NULL;
}

/* In a live history the read goes on without it, which -ESTALE asks for. */
static int lose(Archive *archive, uint64_t key, unsigned damage) {
    if (!archive->live)
        return -EBADMSG;
    LOCK_SCOPE(&archive->lock);
    Item *item = catalog_find(&archive->catalog, key);
    if (item) {
        archive->damage |= damage;
        archive->n_damaged_records++;
        catalog_drop(&archive->catalog, item);
        catalog_sweep(&archive->catalog);
    }
    return -ESTALE;
}

void archive_lose(History *history, uint64_t key) {
    lose((Archive *)history, key, 0);
}

static int read_memory(void *data, size_t offset, size_t size, void *ret, Error *error) {
    (void)error;
    memcpy(ret, (const char *)data + offset, size);
    return 0;
}

static int read_database(void *record, size_t offset, size_t size, void *ret, Error *error) {
    return database_record_read(record, offset, size, ret, error);
}

static int append_record(Paging *paging, uint64_t key, const PackedSource *source, Error *error) {
    size_t before = paging->page->size, start;
    int r = page_begin_record(paging->page, key, &start) < 0 ? error_no_memory(error) : 0;
    if (r >= 0 && key_partition(key) == PARTITION_DICTIONARIES)
        r = packed_copy(source, 0, source->size, paging->page, error);
    else if (r >= 0)
        r = epoch_excerpt(source, paging->request->read.sections, paging->page, error);
    if (r >= 0)
        page_end_record(paging->page, start);
    else
        paging->page->size = before;
    return r;
}

/* Returns -ENODATA if only the database has it, and -ESTALE if it is gone. */
static int append_from_memory(Paging *paging, uint64_t key, Error *error) {
    LOCK_SCOPE(&paging->archive->lock);
    const Item *item = catalog_find(&paging->archive->catalog, key);
    if (!item || !item->data)
        return item ? -ENODATA : -ESTALE;
    return append_record(paging, key, &(PackedSource){item->size, read_memory, item->data}, error);
}

static int append_from_anywhere(Paging *paging, uint64_t key, Error *error) {
    Archive *archive = paging->archive;
    int r = append_from_memory(paging, key, error);
    if (r != -ENODATA)
        return r;

    /* Rows are deleted under this lock, so the second look is still true when the row is read. */
    LOCK_SCOPE(&archive->database_lock);
    r = append_from_memory(paging, key, error);
    if (r != -ENODATA)
        return r;
    if (!archive->database)
        return error_set(error, EIO, "the history file is not open; `perfcmpctl status` tells why");
    CLEANUP(database_record_close) DatabaseRecord record = {0};
    r = database_record_open(archive->database, key, &record, error)
            ?: append_record(paging, key, &(PackedSource){record.size, read_database, &record}, error);
    return r == -EBADMSG ? lose(archive, key, DAMAGE_TO_FILE) : r;
}

static int append_stored(Paging *paging, uint64_t key, Error *error) {
    int r = append_from_anywhere(paging, key, error);
    if (r != -EILSEQ)
        return r;
    error_write(error, 0, "an epoch is damaged");
    return lose(paging->archive, key, DAMAGE_TO_RECORDS);
}

static bool is_among(uint64_t id, const uint64_t *ids, size_t n) {
    while (n > 0 && ids[n - 1] != id)
        n--;
    return n > 0;
}

static int append_dictionary(Paging *paging, const Item *item, Error *error) {
    uint64_t id = item->dictionary_id;
    if (!id || is_among(id, paging->request->known_dictionaries, paging->request->n_known_dictionaries) ||
        is_among(id, paging->new_dictionaries, paging->n_new_dictionaries))
        return 0;
    int r = append_stored(paging, item_key(PARTITION_DICTIONARIES, id), error);
    if (r >= 0)
        paging->new_dictionaries[paging->n_new_dictionaries++] = id;
    if (r != -ESTALE)
        return r;
    error_write(error, 0, "it is damaged: the names of an epoch are missing");
    return lose(paging->archive, item->key, 0);
}

static int append_item(Paging *paging, const Item *item, Error *error) {
    if (paging->request->read.sections)
        return append_dictionary(paging, item, error) ?: append_stored(paging, item->key, error);
    size_t start;
    if (page_begin_record(paging->page, item->key, &start) < 0 || epoch_pack_header(&item->header, paging->page) < 0)
        return error_no_memory(error);
    page_end_record(paging->page, start);
    return 0;
}

int archive_page(History *history, const PageRequest *request, Buffer *ret, Error *error) {
    Paging paging = {(Archive *)history, request, ret, request->after_epoch};
    while (ret->size < PAGE_SIZE_AIM && paging.n_new_dictionaries < NEW_DICTIONARIES_IN_PAGE) {
        Item item;
        int r = choose_next(&paging, &item);
        if (r == -ESTALE)
            return ret->size > 0 ? 1 : error_set(error, ESTALE, "history grew coarser while it was read");
        if (r == 0)
            return 0;
        r = append_item(&paging, &item, error);
        if (r < 0 && r != -ESTALE)
            return r;
        paging.after_epoch = r < 0 ? paging.after_epoch : item.header.last;
    }
    return 1;
}
