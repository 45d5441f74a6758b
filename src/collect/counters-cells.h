/* What was counted during one epoch, as the kernel side books it: a cell for each cgroup on each CPU. */
#pragma once

#include "base/array.h"
#include "bpf/counters-shared.h"

/* A zeroed CounterCells is empty. */
typedef struct CounterCells {
    struct counter_cell_key *keys;
    struct counter_cell *cells;
    size_t n_cells;
    size_t key_capacity;
    size_t cell_capacity;
} CounterCells;

/* Returns 0 or -ENOMEM. */
MUST_CHECK static inline int counter_cells_reserve(CounterCells *cells, size_t n_more) {
    int r = ARRAY_RESERVE(cells->keys, cells->key_capacity, cells->n_cells + n_more);
    return r < 0 ? r : ARRAY_RESERVE(cells->cells, cells->cell_capacity, cells->n_cells + n_more);
}

static inline void counter_cells_clear(CounterCells *cells) {
    free(cells->keys);
    free(cells->cells);
    *cells = (CounterCells){0};
}
