/* The changes between two windows that stand out from the variation within them. */
#pragma once

#include "analysis/comparison.h"
#include "output/prose.h"

typedef struct Standout {
    const CgroupNode *workload; /* one of its cgroups, or NULL for the whole */
    Field field;
    Change change;
    size_t n_replicas;
} Standout;

/* Weightiest first. */
typedef struct Standouts {
    Standout items[N_FIELDS + TESTED_WORKLOAD_LIMIT * N_WORKLOAD_FIELDS];
    size_t n_items;
    bool judged; /* false if the windows have too few steps */
} Standouts;

void standouts_find(const Comparison *comparison, Standouts *ret);

/* Windows that could not be judged have no such part, and null in JSON. */
void standouts_write(const Standouts *standouts, const Comparison *comparison, Output *out);

/* A sentence, if they were judged. */
void standouts_say_first(const Standouts *standouts, const Comparison *comparison, Prose *prose);

/* Among the weightiest. */
bool standouts_have_more_waiting(const Standouts *standouts);
