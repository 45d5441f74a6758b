/* Blame between workloads, whose names mean the same on every host of a fleet. */
#pragma once

#include "analysis/frame.h"
#include "report/export/totals.h"

/* What does not fit this many pairs goes to half as many culprits, and the rest to one more series. */
static inline size_t workload_blame_series_limit(size_t n_pairs) {
    return n_pairs + n_pairs / 2 + 1;
}

/* Gives `next` its seats for blame, and adds the frame's blame to their series. Returns 0 or -ENOMEM. */
MUST_CHECK int workload_blame_add(const Totals *old, const Frame *frame, size_t n_pairs, Totals *next);
