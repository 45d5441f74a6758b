/*
 * The packed epochs that make up a request, as they are stored. They come in pages, which are the same bytes from the
 * store, over the socket and from a recording, so the daemon decodes nothing for a client and no call keeps it long.
 *
 * A page is a row of records: each a varint of its key, its size in four bytes, and its bytes. A dictionary comes
 * before the first epoch that needs it, unless the reader has it.
 */
#pragma once

#include "store/catalog.h"
#include "store/epoch-codec.h"

/* A page ends with the first epoch that takes it past either. */
#define PAGE_SIZE_AIM ((size_t)256 << 10)
#define NEW_DICTIONARIES_IN_PAGE 8

#define KNOWN_DICTIONARY_LIMIT 24

/* History.page returns 1 if another page may follow, or 0. */
struct PageRequest {
    ReadRequest read;
    unsigned only_tier; /* if not 0: that tier's sums within the request's epochs, in place of the cover */
    uint64_t after_epoch;
    /*
     * The first epoch of a sum that the reader has begun, or 0. If the rest of it has gone into a longer one meanwhile,
     * the page fails with -ESTALE, so that the reader can begin again and miss nothing.
     */
    uint64_t first_in_sum;
    uint64_t known_dictionaries[KNOWN_DICTIONARY_LIMIT];
    size_t n_known_dictionaries;
};

/* Begins a record, whose bytes the caller appends before page_end_record(). Returns 0 or -ENOMEM. */
MUST_CHECK int page_begin_record(Buffer *page, uint64_t key, size_t *ret_start);
void page_end_record(Buffer *page, size_t start);

ByteReader page_take_record(ByteReader *page, uint64_t *ret_key);

/* The most recently used first. A zeroed Dictionaries is empty. */
typedef struct Dictionaries {
    Dictionary items[KNOWN_DICTIONARY_LIMIT + NEW_DICTIONARIES_IN_PAGE];
    size_t n_items;
    bool is_lent; /* to a scan, whose visitor may begin another */
} Dictionaries;

void dictionaries_clear(Dictionaries *dictionaries);

/* It lasts until the next. */
typedef struct StoredEpoch {
    uint64_t key;
    PackedPreamble preamble;
    const void *packed;
    size_t size;
    Dictionary *dictionary; /* or NULL */
} StoredEpoch;

/* Start with the first two members. */
typedef struct Scan {
    History *history;
    PageRequest request;
    Dictionaries *dictionaries; /* the history's, or else the next */
    Dictionaries own_dictionaries;
    Buffer page;
    ByteReader rest;
    bool is_at_last_page;
} Scan;

void scan_clear(Scan *scan);

/* Returns 1, or 0 at the end. After -ESTALE, which only `first_in_sum` or History.lose can cause, seek. */
MUST_CHECK int scan_next(Scan *scan, StoredEpoch *ret, Error *error);
void scan_seek(Scan *scan, uint64_t after_epoch);

/* For a record that gave -EBADMSG. Returns -ESTALE if the history goes on without it, or else -EBADMSG. */
MUST_CHECK int scan_lose(Scan *scan, uint64_t key);

/* History.read, from History.page. */
MUST_CHECK int history_read_packed(History *history, const ReadRequest *request, EpochVisitor visit, void *context,
                                   Error *error);
