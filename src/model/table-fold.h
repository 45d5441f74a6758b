/* Bounds a section by taking names from its lightest rows, which then merge. Totals hold. */
#pragma once

#include "model/epoch.h"

typedef struct Folding {
    /* In each step, so many rows stay as they are. */
    size_t row_limit;
    /* For each step, the key from which on the others become CGROUP_OTHER or 0. Later steps take more. */
    const size_t *first_folded;
    size_t n_steps;
    /* A row of infinite weight stays in any case. */
    double (*weigh)(const Table *table, size_t row, const void *context);
    const void *context;
} Folding;

/* Returns 0 or -ENOMEM. */
MUST_CHECK int section_fold_lightest(Epoch *epoch, Section section, const Folding *folding);
