#include "base/array.h"

int array_grow(void *items_address, size_t *capacity, size_t needed, size_t item_size) {
    size_t grown = MAX(needed, MAX(*capacity + *capacity / 2, (size_t)8));
    void **items = items_address;
    void *moved = reallocarray(*items, grown, item_size);
    if (!moved)
        return -ENOMEM;
    *items = moved;
    *capacity = grown;
    return 0;
}
