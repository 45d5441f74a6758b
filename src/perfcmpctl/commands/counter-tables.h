/* The tables of `stat` within other commands: the events of perf stat's files, and topdown. */
#pragma once

#include "analysis/job.h"
#include "analysis/topdown.h"
#include "output/output.h"

typedef struct CounterSides {
    const Epoch *epochs[N_SIDES]; /* with TOPDOWN_SECTIONS; the current one is the last */
    size_t n_epochs;
    const char *const *patterns; /* of cgroups, ending with NULL; with none, the busiest */
    Basis basis;
} CounterSides;

MUST_CHECK int counter_tables_write(const CounterSides *sides, Output *out, Error *error);
