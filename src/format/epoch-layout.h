/*
 * The layout that epoch-pack.c writes and epoch-unpack.c reads. Numbers are varints.
 *
 *     preface     version, the header's eight members, the mask of sections, the lexicon's id, a checksum
 *     names       a block of NUL-terminated texts, numbered from 1 in order of first use
 *     sections    for each in the mask: covered_ns, rows, and unless there are none: keys, values, a block of columns
 *     checksum    of all the above
 *
 * A key column holds each row's zigzagged difference from the row before. A value column holds its least value, a
 * flag that says whether any row differs from that, and if so each row's excess.
 */
#pragma once

#include "format/epoch-codec.h"
#include "format/packed-bytes.h"

#define PACKED_VERSION 1

/* The memory that so many rows take in a table, with their index. */
static inline size_t rows_weight(const Schema *schema, uint64_t n_rows) {
    uint64_t row_size = schema->n_keys * sizeof(uint32_t) + schema->n_values * sizeof(uint64_t) + 2 * sizeof(HashSlot);
    return n_rows > PACKED_EPOCH_LIMIT / row_size ? PACKED_EPOCH_LIMIT + 1 : (size_t)(n_rows * row_size);
}
