#include "store/scan.h"

#define KNOWN_DICTIONARY_BYTES ((size_t)8 << 20)

int page_begin_record(Buffer *page, uint64_t key, size_t *ret_start) {
    int r = varints_append(page, &key, 1) ?: buffer_append(page, &(uint32_t){0}, sizeof(uint32_t));
    *ret_start = page->size;
    return r;
}

void page_end_record(Buffer *page, size_t start) {
    uint32_t size = htole32((uint32_t)(page->size - start));
    memcpy(page->data + start - sizeof size, &size, sizeof size);
}

ByteReader page_take_record(ByteReader *page, uint64_t *ret_key) {
    uint32_t size = 0;
    *ret_key = varint_take(page);
    ByteReader bytes = bytes_take(page, sizeof size);
    if (!page->failed)
        memcpy(&size, bytes.at, sizeof size);
    return bytes_take(page, le32toh(size));
}

static void keep_first(Dictionaries *dictionaries, size_t n) {
    while (dictionaries->n_items > n)
        name_list_clear(&dictionaries->items[--dictionaries->n_items].list);
}

void dictionaries_clear(Dictionaries *dictionaries) {
    keep_first(dictionaries, 0);
}

static Dictionaries *borrow_dictionaries(Scan *scan) {
    Dictionaries *kept = scan->history->dictionaries;
    scan->dictionaries = scan->dictionaries ?: kept && !kept->is_lent ? kept : &scan->own_dictionaries;
    scan->dictionaries->is_lent = true;
    return scan->dictionaries;
}

static Dictionary *use_dictionary(Dictionaries *dictionaries, uint64_t id) {
    for (size_t i = 0; i < dictionaries->n_items; i++)
        if (dictionaries->items[i].id == id) {
            Dictionary found = dictionaries->items[i];
            memmove(dictionaries->items + 1, dictionaries->items, i * sizeof found);
            dictionaries->items[0] = found;
            return dictionaries->items;
        }
    return NULL;
}

static int add_dictionary(Dictionaries *dictionaries, const void *packed, size_t size, Error *error) {
    Dictionary dictionary = {0};
    int r = dictionary_unpack(&dictionary, packed, size);
    if (r < 0) {
        name_list_clear(&dictionary.list);
        return r == -ENOMEM ? error_no_memory(error) : error_set(error, EBADMSG, "the names of an epoch are damaged");
    }
    keep_first(dictionaries, N_ELEMENTS(dictionaries->items) - 1);
    dictionaries->items[dictionaries->n_items++] = dictionary;
    return 0;
}

static int read_page(Scan *scan, Error *error) {
    Dictionaries *dictionaries = borrow_dictionaries(scan);
    PageRequest *request = &scan->request;
    /* Within one read, few are ever needed again. */
    size_t limit = dictionaries == &scan->own_dictionaries ? 2 : KNOWN_DICTIONARY_LIMIT, n = 0;
    for (size_t n_bytes = 0; n < MIN(dictionaries->n_items, limit) && n_bytes < KNOWN_DICTIONARY_BYTES; n++) {
        request->known_dictionaries[n] = dictionaries->items[n].id;
        n_bytes += dictionaries->items[n].list.text.size;
    }
    keep_first(dictionaries, n);
    request->n_known_dictionaries = n;

    scan->page.size = 0;
    int r = scan->history->page(scan->history, request, &scan->page, error);
    scan->is_at_last_page = r == 0;
    scan->rest = byte_reader(scan->page.data, r < 0 ? 0 : scan->page.size);
    return r > 0 && scan->page.size == 0 ? error_set(error, EPROTO, "the pages of history do not advance") : r;
}

void scan_clear(Scan *scan) {
    if (scan->dictionaries)
        scan->dictionaries->is_lent = false;
    dictionaries_clear(&scan->own_dictionaries);
    buffer_clear(&scan->page);
}

void scan_seek(Scan *scan, uint64_t after_epoch) {
    scan->request.after_epoch = after_epoch;
    scan->request.first_in_sum = 0;
    scan->is_at_last_page = false;
    scan->rest = (ByteReader){0};
}

int scan_lose(Scan *scan, uint64_t key) {
    if (!scan->history->lose)
        return -EBADMSG;
    scan->history->lose(scan->history, key);
    return -ESTALE;
}

static int describe(Scan *scan, StoredEpoch *epoch, Error *error) {
    int r = epoch_peek_packed(epoch->packed, epoch->size, &epoch->preamble, error);
    if (r < 0)
        return r;
    uint64_t id = epoch->preamble.dictionary_id;
    epoch->dictionary = id ? use_dictionary(scan->dictionaries, id) : NULL;
    if (epoch->preamble.header.first <= scan->request.after_epoch || (id && !epoch->dictionary))
        return error_set(error, EBADMSG, "an epoch is out of order, or its names are missing");
    scan->request.after_epoch = epoch->preamble.header.last;
    return 1;
}

int scan_next(Scan *scan, StoredEpoch *ret, Error *error) {
    int r = 0;
    while (r == 0 && (scan->rest.at != scan->rest.end || !scan->is_at_last_page)) {
        if (scan->rest.at == scan->rest.end) {
            r = read_page(scan, error);
            r = MIN(r, 0);
            continue;
        }
        ByteReader record = page_take_record(&scan->rest, &ret->key);
        if (scan->rest.failed)
            return error_set(error, EPROTO, "a page of history is cut short");
        ret->packed = record.at;
        ret->size = (size_t)(record.end - record.at);
        r = key_partition(ret->key) == PARTITION_DICTIONARIES
                ? add_dictionary(scan->dictionaries, ret->packed, ret->size, error)
                : describe(scan, ret, error);
        r = r == -EBADMSG ? scan_lose(scan, ret->key) : r;
    }
    return r;
}
