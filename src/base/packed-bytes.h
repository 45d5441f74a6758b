/* What packed epochs are made of: varints, checksums and compressed blocks. */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/buffer.h"

#define VARINT_SIZE_LIMIT ((size_t)10)
#define CHECKSUM_SIZE ((size_t)4)
/* The most bytes that one block may unpack to. */
#define BLOCK_SIZE_LIMIT ((size_t)256 << 20)

/* The caller has made room. Returns the next free byte. */
static inline uint8_t *varint_put(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

MUST_CHECK int varints_append(Buffer *buffer, const uint64_t *values, size_t n_values);

/* Reading past the end yields zeros and sets `failed`, so that one check serves many reads. */
typedef struct ByteReader {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
} ByteReader;

static inline ByteReader byte_reader(const void *bytes, size_t size) {
    return (ByteReader){.at = bytes, .end = size ? (const uint8_t *)bytes + size : bytes};
}

/* Steps over so many bytes, and gives a reader of those. */
static inline ByteReader bytes_take(ByteReader *reader, uint64_t size) {
    reader->failed |= size > (uint64_t)(reader->end - reader->at);
    ByteReader part = byte_reader(reader->at, reader->failed ? 0 : (size_t)size);
    reader->at = part.end;
    return part;
}

/* Noisy counters have lengths that no branch predictor can learn, so up to eight bytes are decoded without a loop. */
static inline uint64_t varint_take(ByteReader *reader) {
    uint64_t value = UINT64_MAX;
    if (reader->end - reader->at >= (ptrdiff_t)sizeof value)
        memcpy(&value, reader->at, sizeof value);
    value = le64toh(value);
    uint64_t last_bytes = ~value & UINT64_C(0x8080808080808080);
    if (last_bytes) {
        reader->at += __builtin_ctzll(last_bytes) / 8 + 1;
        value &= last_bytes ^ (last_bytes - 1);
        value = (value & UINT64_C(0x007f007f007f007f)) | (value & UINT64_C(0x7f007f007f007f00)) >> 1;
        value = (value & UINT64_C(0x00003fff00003fff)) | (value & UINT64_C(0x3fff00003fff0000)) >> 2;
        return (value & UINT64_C(0x000000000fffffff)) | (value & UINT64_C(0x0fffffff00000000)) >> 4;
    }

    value = 0;
    for (unsigned shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
        uint8_t byte = *reader->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader->failed = true;
    return 0;
}

/* The same in every process and on every machine. */
uint64_t stable_hash(const void *bytes, size_t size, uint64_t seed);

/* Appends the checksum of the bytes from `start` on. */
MUST_CHECK int checksum_append(Buffer *buffer, size_t start);

/* True if the bytes end in the checksum of the others. */
bool checksum_holds(const void *bytes, size_t size);

/* The fewest stored bytes that may decode to so many, and to `weight` of other memory. */
size_t least_stored_size(size_t size, size_t weight);

/* A block is its two sizes and its bytes, which are a zstd frame unless the sizes are equal. */
typedef struct Block {
    const uint8_t *stored;
    size_t stored_size;
    size_t size;
} Block;

/*
 * A reader refuses a block that grows out of proportion, so this pads one that compresses too well. Returns 0, -EFBIG
 * or -ENOMEM.
 */
MUST_CHECK int block_append(Buffer *packed, const Buffer *content);

/* Steps over a block without decompressing it. */
Block block_take(ByteReader *reader);

/*
 * Replaces the buffer's content with the block's. `weight` is the memory that it takes once decoded, besides its bytes,
 * and `prefix`, if not NULL, the text that it was compressed against. Returns 0, -EBADMSG, -EFBIG or -ENOMEM.
 */
MUST_CHECK int block_read(const Block *block, size_t weight, const Buffer *prefix, Buffer *content);
