/* Brings a database into line with its catalog, in transactions small enough for the log to stay within the budget. */
#pragma once

#include "store/archive.h"

/* How a number of bytes is shared out. What the file may not have is for the log, and for a salvage. */
typedef struct DiskShares {
    uint64_t file;
    uint64_t log;
    uint64_t batch;
    uint64_t record;
} DiskShares;

DiskShares disk_shares(uint64_t room);

/* Writes everything. If room must be made and `may_shed` is false, it stops there and returns -EDQUOT. */
MUST_CHECK int disk_writer_flush(Archive *archive, const DiskShares *shares, bool may_shed, Error *error);
