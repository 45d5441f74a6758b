/*
 * The SQLite file behind a history or a recording. It has the application id "pcmp", HISTORY_FORMAT as its user
 * version, and one table of records by key, each of which ends in a checksum. One thread uses a Database at a time.
 *
 * Only bytes that were read and are wrong are damage, and give -EBADMSG: not an I/O error, a lock, a lack of memory or
 * an SQL error. A full disk, quota or file gives -ENOSPC.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Of a history. Small, so that small epochs waste little and a commit writes little. */
#define DATABASE_PAGE_SIZE 2048U

typedef struct Database Database;

typedef enum DatabaseUse {
    DATABASE_HISTORY,    /* every commit survives a power cut */
    DATABASE_RECORDING,  /* written once, and synced by the caller */
    DATABASE_READ_ONLY,  /* a history that cannot be written */
    DATABASE_MEMORY_LOG, /* a history with no space for its log: changes stay in memory until database_checkpoint() */
} DatabaseUse;

/* The format that a file's first bytes declare, or 0 if they are not those of a history or recording. */
uint32_t database_format(const void *bytes, size_t size);

/* The same for a file that is not open: 0 if it is missing, empty or unreadable, FORMAT_FOREIGN if it is not ours. */
#define FORMAT_FOREIGN UINT32_MAX
uint32_t database_file_format(const char *path);

/* Opens a file or creates it, mode 0600. A relative path stays relative. */
MUST_CHECK int database_open(const char *path, DatabaseUse use, Database **ret, Error *error);

/* Reads untrusted bytes, which outlive the result. */
MUST_CHECK int database_open_bytes(const void *bytes, size_t size, Database **ret, Error *error);

/* Writes all of it to a new file, even if its own no longer has a name. */
MUST_CHECK int database_copy(Database *database, const char *path, Error *error);

/* Moves the log into the file. Close one whose log is in memory straight after; a crash in between damages it. */
int database_checkpoint(Database *database, Error *error);

Database *database_close(Database *database);
DEFINE_CLEANUP(Database *, database_close);

/* Visits every record in order of key. A negative result ends the scan, and is its result. */
typedef int (*RecordVisitor)(uint64_t key, size_t size, void *context, Error *error);
MUST_CHECK int database_scan(Database *database, RecordVisitor visit, void *context, Error *error);

/* Reads every page, and returns -EBADMSG if they do not fit together. A scan can succeed in such a file. */
MUST_CHECK int database_check(Database *database, Error *error);

typedef struct DatabaseRecord {
    Database *database;
    struct sqlite3_blob *blob;
    size_t size;
} DatabaseRecord;

/* For reading it in pieces. A missing record counts as damage. Close it after a failure too. */
MUST_CHECK int database_record_open(Database *database, uint64_t key, DatabaseRecord *ret, Error *error);
MUST_CHECK int database_record_read(const DatabaseRecord *record, size_t offset, size_t size, void *ret, Error *error);
void database_record_close(DatabaseRecord *record);

/* Replaces the buffer's content with at most `limit` bytes of a record. */
MUST_CHECK int database_get(Database *database, uint64_t key, size_t limit, Buffer *data, Error *error);

/* Writes a record, or with a size of 0 deletes it. The first change begins a transaction. */
MUST_CHECK int database_put(Database *database, uint64_t key, const void *data, size_t size, Error *error);

/* Commits the changes so far, or rolls them back if `result` is negative. Returns the outcome. */
MUST_CHECK int database_commit(Database *database, int result, Error *error);

typedef struct DatabaseSize {
    uint64_t file_bytes;
    uint64_t used_bytes;
} DatabaseSize;

MUST_CHECK int database_size(Database *database, DatabaseSize *ret, Error *error);

/* Keeps the file from growing past one size, and empties the log whenever a commit leaves it past the other. */
MUST_CHECK int database_limit(Database *database, uint64_t file_bytes, uint64_t log_bytes, Error *error);

/* Gives up to so many unused bytes back to the file system. */
MUST_CHECK int database_shrink(Database *database, uint64_t bytes, Error *error);
