/* Bounds-checked reading of perf's unaligned fields. Past the end everything reads as zero, and `overrun` stays set. */
#pragma once

#include <string.h>

#include "base/macro.h"

typedef struct PerfCursor {
    const char *at;
    size_t left;
    bool overrun;
} PerfCursor;

/* Steps over `n` items and returns the first, or NULL if they are not all there. */
static inline const char *perf_take(PerfCursor *cursor, uint64_t n, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(n, item_size, &size) || size > cursor->left || !cursor->at) {
        *cursor = (PerfCursor){.overrun = true};
        return NULL;
    }
    const char *taken = cursor->at;
    cursor->at += size;
    cursor->left -= size;
    return taken;
}

/* Leaves `value` alone if its bytes are not all there. */
static inline void perf_take_into(PerfCursor *cursor, void *value, size_t size) {
    const char *bytes = perf_take(cursor, 1, size);
    if (bytes)
        memcpy(value, bytes, size);
}

static inline uint16_t perf_take_u16(PerfCursor *cursor) {
    uint16_t value = 0;
    perf_take_into(cursor, &value, sizeof value);
    return value;
}

static inline uint32_t perf_take_u32(PerfCursor *cursor) {
    uint32_t value = 0;
    perf_take_into(cursor, &value, sizeof value);
    return value;
}

static inline uint64_t perf_take_u64(PerfCursor *cursor) {
    uint64_t value = 0;
    perf_take_into(cursor, &value, sizeof value);
    return value;
}

/* Raw text that ends with a NUL within the next `size` bytes. Anything else is an overrun, and gives "". */
static inline const char *perf_take_text(PerfCursor *cursor, size_t size) {
    const char *text = perf_take(cursor, size, 1);
    if (text && memchr(text, 0, size))
        return text;
    *cursor = (PerfCursor){.overrun = true};
    return "";
}

/* A feature's string: a 32-bit length, then padded text. */
static inline const char *perf_take_string(PerfCursor *cursor) {
    return perf_take_text(cursor, perf_take_u32(cursor));
}
