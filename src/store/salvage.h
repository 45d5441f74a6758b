/*
 * Finds the intact records of a damaged database. SQLite cannot reach a record once a page above it in the tree is
 * gone, so this reads every page that looks like a leaf, and believes only what a record's checksum confirms.
 */
#pragma once

#include "base/buffer.h"

/* A result other than 0 ends the search, and is its result. */
typedef int (*SalvageVisitor)(uint64_t key, const Buffer *data, void *context);

/* Visits each key once, shelf by shelf and the newest first. Records that were deleted lately may be among them. */
MUST_CHECK int salvage_records(int fd, SalvageVisitor visit, void *context);
