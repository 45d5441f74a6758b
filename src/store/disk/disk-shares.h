/*
 * How much a history in the working directory may take: the lesser of its budget and what the file system leaves it.
 * The file has seven eighths of that, and the rest is for the log, the journal and a recovery.
 *
 * When others fill the file system, history shrinks to half of it and no further, or they could take it all, an eighth
 * at a time. If that leaves no space for the log, or under 1 MiB in all, nothing more is shed and new epochs wait in
 * memory. So they do under a user's quota, which cannot be seen coming.
 */
#pragma once

#include "base/macro.h"

typedef struct DiskShares {
    uint64_t file;
    uint64_t log;
    uint64_t journal;
    uint64_t batch;
    uint64_t record;
    bool is_short; /* the file system, not the budget, sets the limit */
} DiskShares;

DiskShares disk_shares(uint64_t budget);

/* The same within what the file system leaves a database of so many bytes. */
DiskShares disk_shares_available(const char *file, uint64_t file_bytes, uint64_t budget);

/* Whether writing over a file's bytes is sure to need no free space. */
bool disk_overwrites_in_place(void);
