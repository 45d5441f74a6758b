/*
 * The layout that epoch-pack.c writes and epoch-unpack.c reads. Numbers are varints.
 *
 *     preamble    format, the header's eight members, the mask of section ids, the dictionary's id, a checksum
 *     names       a block of NUL-terminated texts, numbered from 1 in order of first use
 *     sections    for each in the mask: covered_ns, the numbers of rows, keys and values, the column list's size in
 *                 bytes, the column list, and unless there are no rows a block of columns
 *     checksum    of all the above
 *
 * Each section is compressed apart, so a query decodes only those that it needs.
 *
 * The column list has three numbers for a column: its position (keys first), its id, and how much of covered_ns it
 * lacks. It leaves out each column that lacks nothing and whose id is one more than the one before, counting from 1
 * for the keys and again for the values, so it is usually empty. Format 1 has no column list, and ends a section of
 * no rows after that number.
 *
 * A key column holds each row's zigzagged difference from the row before. A value column holds its least value, a
 * flag that says whether any row differs from that, and if so each row's excess.
 */
#pragma once

#include "base/packed-bytes.h"
#include "store/epoch-codec.h"

/* The memory that so many rows take in a table, with their index. */
static inline size_t rows_weight(size_t n_keys, size_t n_values, uint64_t n_rows) {
    uint64_t row_size = n_keys * sizeof(uint32_t) + n_values * sizeof(uint64_t) + 2 * sizeof(HashSlot);
    return n_rows > PACKED_EPOCH_LIMIT / row_size ? PACKED_EPOCH_LIMIT + 1 : (size_t)(n_rows * row_size);
}
