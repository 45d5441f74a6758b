/*
 * A catalog and the database behind it, shared between threads: the core of both the store and a recording. Any
 * number of threads may read the History of a live one at once.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "store/catalog.h"
#include "store/cursors.h"
#include "store/disk/database.h"
#include "store/scan.h"

enum {
    DAMAGE_TO_RECORDS = 1 << 0, /* a checksum failed, but the file can still be used */
    DAMAGE_TO_FILE = 1 << 1,
};

/* Start with archive_init(). Whoever needs both locks takes the database's first. */
typedef struct Archive {
    History history;
    /* A daemon's history goes on without what is damaged; a recording fails. */
    bool live;
    atomic_uint damage; /* seen, and not yet dealt with */

    /* Never held across I/O or decoding, because the sampler takes it. */
    pthread_mutex_t lock;
    Catalog catalog;
    Cursors cursors;
    uint64_t n_damaged_records;

    pthread_mutex_t database_lock;
    Database *database; /* or NULL */

    Dictionaries dictionaries; /* of a recording, which only one thread reads */
} Archive;

static inline void mutex_unlockp(pthread_mutex_t **mutex) {
    pthread_mutex_unlock(*mutex);
}

/* Holds the mutex until the end of the scope. */
#define LOCK_SCOPE(mutex) \
    CLEANUP(mutex_unlockp) __attribute__((unused)) pthread_mutex_t *held_ = (pthread_mutex_lock(mutex), (mutex))

/* Freeing the History of an archive that is not live frees the archive. */
void archive_init(Archive *archive, bool live);
void archive_clear(Archive *archive);

/*
 * Fills an empty catalog from a database, checking records in full up to so many bytes and after that only their
 * preambles. Invalid records are left out, listed as stale and counted. -EBADMSG means that the file itself is damaged.
 */
MUST_CHECK int catalog_load(Catalog *catalog, Database *database, uint64_t check_bytes, uint64_t *n_invalid,
                            Error *error);

/* Adds a record that is not saved, unless it is invalid, known or out of order. Returns 0 or -ENOMEM. */
MUST_CHECK int catalog_adopt(Catalog *catalog, uint64_t key, const void *data, size_t size);

/* The item that describes a packed epoch. */
MUST_CHECK int item_of_epoch(PartitionId partition, const void *packed, size_t size, Item *ret, Error *error);
