/* Brings a database into line with its catalog, in transactions small enough for the log to stay within the budget. */
#pragma once

#include "store/archive.h"
#include "store/disk/disk-shares.h"

/*
 * Writes everything. If space must be made, it adds what it sheds to *shed, or with NULL stops and returns -EDQUOT.
 * The caller holds the database's lock, which readers get between transactions.
 */
MUST_CHECK int disk_writer_flush(Archive *archive, const DiskShares *shares, Shed *shed, Error *error);
