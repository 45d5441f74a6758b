/* Growable arrays: a pointer, a count and a capacity kept by their owner. */
#pragma once

#include "base/macro.h"

MUST_CHECK int array_grow(void *items_address, size_t *capacity, size_t needed, size_t item_size);

MUST_CHECK static inline int array_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_size) {
    return needed <= *capacity ? 0 : array_grow(items_address, capacity, needed, item_size);
}

/* Makes room for `needed` items, growing geometrically. New items are not initialised. Returns 0 or -ENOMEM. */
#define ARRAY_RESERVE(items, capacity, needed) array_reserve(&(items), &(capacity), (needed), sizeof *(items))

/* The three of them in one member. Zeroed, it is empty; free `items`. */
#define ARRAY_OF(type)   \
    struct {             \
        type *items;     \
        size_t n;        \
        size_t capacity; \
    }

/* Adds an item to an ARRAY_OF(). Yields 0 or -ENOMEM. */
#define ARRAY_APPEND(array, ...)                                       \
    (ARRAY_RESERVE((array).items, (array).capacity, (array).n + 1) < 0 \
         ? -ENOMEM                                                     \
         : ((array).items[(array).n++] = (__VA_ARGS__), 0))

/* qsort that accepts the NULL of an array that never grew. */
#define ARRAY_SORT(items, n, compare)                        \
    do {                                                     \
        if ((n) > 1)                                         \
            qsort((items), (n), sizeof *(items), (compare)); \
    } while (0)
