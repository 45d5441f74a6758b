/*
 * The layout of a packed epoch. Numbers are varints.
 *
 *     preamble    format, the header's eight members, the mask of section ids, the dictionary's id, a checksum
 *     directory   the size of each part
 *     parts       the names, then each section in the mask; every part ends in a checksum
 *     checksum    of all the above
 *
 * So a query reads, sends and decodes only the sections that it needs. Blame is stored as two, of which that with the
 * id ID_OF_QUEUEING has the rows that BRIEF_BLAME leaves out.
 *
 * The names are how many the dictionary has, and a block of NUL-terminated texts whose numbers go on from there.
 *
 * A section is covered_ns, the numbers of rows, keys and values, the column list's size in bytes, the column list, and
 * unless there are no rows the columns, then any padding. The column list has three numbers for a column: its position
 * (keys first), its id, and how much of covered_ns it lacks. It leaves out each column that lacks nothing and whose id
 * is one more than the one before, counting from 1 for the keys and again for the values, so it is usually empty.
 *
 * A column is its COLUMN_ flags, its least number, a factor, and each row's excess over the least, divided by that
 * factor (base/bit-packing.h). The numbers of a key column are each row's zigzagged difference from the row before.
 *
 * Formats 1 and 2 have no directory, and no checksums in their parts. Their names are one block, compressed against
 * the dictionary's text. A section's columns are a block of varints, where only a value column has a least number,
 * followed by whether any row differs. Format 1 has no column list, and ends a section of no rows after that number.
 */
#pragma once

#include "store/epoch-codec.h"

#define FIRST_FORMAT_IN_PARTS 3U
#define ID_OF_QUEUEING 31U
#define PART_LIMIT 65

enum {
    COLUMN_HAS_LEAST = 1, /* which is otherwise 0 */
    COLUMN_VARIES = 2,
    COLUMN_HAS_FACTOR = 4,  /* which is otherwise 1 */
    COLUMN_IS_RELATIVE = 8, /* its numbers are zigzagged differences from the value column before */
};

static inline uint64_t zigzag(uint64_t difference) {
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint64_t unzigzag(uint64_t number) {
    return (number >> 1) ^ (0 - (number & 1));
}

/* The memory that so many rows take in a table, with their index. */
static inline size_t rows_weight(size_t n_keys, size_t n_values, uint64_t n_rows) {
    uint64_t row_size = n_keys * sizeof(uint32_t) + n_values * sizeof(uint64_t) + 2 * sizeof(HashSlot);
    return n_rows > PACKED_EPOCH_LIMIT / row_size ? PACKED_EPOCH_LIMIT + 1 : (size_t)(n_rows * row_size);
}

static inline Section section_of_id(unsigned id) {
    return id == ID_OF_QUEUEING ? SECTION_BLAME : (Section)id;
}

/* The ids under which these sections are stored. */
uint64_t stored_ids(SectionMask sections);

/* All that comes before the parts. */
typedef struct Directory {
    PackedPreamble preamble;
    size_t n_parts; /* 0 in the formats that have none */
    uint64_t sizes[PART_LIMIT];
} Directory;

/* Returns 0 or -ENOMEM. */
MUST_CHECK int directory_append(const Directory *directory, Buffer *packed);

/* Leaves the reader at the first part. Tests no checksum. Returns 0 or -EBADMSG. */
MUST_CHECK int directory_take(ByteReader *reader, Directory *ret);

static inline size_t size_take(ByteReader *reader, size_t limit) {
    uint64_t size = varint_take(reader);
    reader->failed |= size > limit;
    return size > limit ? 0 : (size_t)size;
}
