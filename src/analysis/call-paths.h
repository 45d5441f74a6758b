/* The stacks of one or two windows as lists of frames by name, which split into a tree from any frame on. */
#pragma once

#include "analysis/change.h"
#include "analysis/successors.h"
#include "model/section-stacks.h"

typedef struct CallFrame {
    const char *label; /* a function, `dso+0xADDRESS`, `[dso]`, or a thread's name */
    CodeLevel level;
} CallFrame;

typedef struct Weights {
    double samples[N_SIDES];
    double period[N_SIDES];
} Weights;

typedef struct CallPath {
    size_t first; /* of its steps, which are the thread's name and then the frames from the outermost on */
    uint32_t n_steps;
    uint32_t row; /* in which it ends, in its side's SECTION_STACKS */
    Weights weights;
} CallPath;

/* A zeroed CallPaths is empty. */
typedef struct CallPaths {
    ARRAY_OF(CallFrame) frames;
    ARRAY_OF(uint32_t) steps; /* numbers of frames */
    ARRAY_OF(CallPath) paths;
    Names labels;
    Table frame_numbers;
} CallPaths;

void call_paths_clear(CallPaths *paths);

/* Adds each row's stacks times its factor. `successors` may be NULL. Returns 0 or -ENOMEM. */
MUST_CHECK int call_paths_add(CallPaths *paths, const Epoch *epoch, size_t side, const double *factors,
                              const Successors *successors);

/* Paths that begin with the same `depth` steps. */
typedef struct Bundle {
    CallPath *paths;
    size_t n_paths;
    size_t depth;
    const CallFrame *frame; /* the last of those; NULL if there is none */
    Weights weights;
} Bundle;

typedef ARRAY_OF(Bundle) Bundles;

static inline void bundles_clear(Bundles *bundles) {
    free(bundles->items);
}

Bundle bundle_of(CallPath *paths, size_t n_paths);

/* Reorders its paths, and gives a bundle for each next step, in the order of their labels. Returns 0 or -ENOMEM. */
MUST_CHECK int bundle_split(const CallPaths *paths, const Bundle *bundle, Bundles *ret);

/* Of the paths that end with the bundle's frame. */
Weights bundle_own_weights(const Bundle *bundle);

/* By the period of the side CURRENT. */
void bundles_sort_heaviest_first(Bundles *bundles);
