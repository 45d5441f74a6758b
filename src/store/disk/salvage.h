/*
 * Finds the intact records of a damaged database. SQLite cannot reach a record once a page above it in the tree is
 * gone, so this reads every page that looks like a leaf, and believes only what a record's checksum confirms.
 */
#pragma once

#include "base/buffer.h"

/*
 * `needed_bytes` is how much of the file the records still to come lie in. A result other than 0 ends the search, and
 * is its result.
 */
typedef int (*SalvageVisitor)(uint64_t key, const Buffer *data, uint64_t needed_bytes, void *context);

/*
 * Works from the end of the file, so that the visitor can cut off what it has saved. Records that were deleted or moved
 * lately may be found too, so a key can come twice.
 */
MUST_CHECK int salvage_records(int fd, SalvageVisitor visit, void *context);
