/* Loads of known character. They are written in assembly, so that no compiler or sanitizer changes what they execute.
 */
#pragma once

#include "analysis/topdown.h"

#define N_LOADS 3

typedef struct LoadState {
    void *line; /* the next to be read */
    uint64_t random;
} LoadState;

typedef struct Load {
    const char *name;
    size_t n_bytes; /* a power of two */
    /* NULL on an architecture for which there is none. `n_steps` is at least 1. */
    void (*run)(LoadState *state, uint64_t n_steps);
    unsigned instructions_per_step; /* 0 if it is not relied on */
    const char *event;              /* that marks it out */
    /* The largest share of topdown is one of these. */
    TmaNode leader;
    TmaNode alternative;
} Load;

extern const Load loads[N_LOADS];

/* Returns 0 or -errno. The memory lasts as long as the process. */
MUST_CHECK int load_prepare(const Load *load, LoadState *ret);
