/*
 * Numbers in groups of eight, each group as wide as its largest. A group begins with a byte that has the width in bits.
 * If that byte's top bit is set, a second says which members are not 0, and only those follow.
 */
#pragma once

#include "base/packed-bytes.h"

#define BITS_GROUP ((size_t)8)
/* Numbers are moved in whole words, so this many bytes after the packed ones must be there to write or read. */
#define BITS_SLACK sizeof(uint64_t)

static inline unsigned bits_width(uint64_t number) {
    return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

static inline size_t bits_size_limit(size_t n) {
    return n * sizeof(uint64_t) + n / BITS_GROUP + 1 + BITS_SLACK;
}

/* The caller has made room. Returns the next free byte. */
uint8_t *bits_put(uint8_t *at, const uint64_t *numbers, size_t n);

/* `ret` has room for a whole last group. */
void bits_take(ByteReader *reader, size_t n, uint64_t *ret);
