/* The parts of `diff` that have options or queries of their own. All compare the same two windows. */
#pragma once

#include "analysis/comparison.h"
#include "analysis/job.h"
#include "decode/perfstat/perf-stat.h"
#include "perfcmpctl/command.h"

typedef struct DiffInput {
    Invocation *invocation;
    const Window *baseline;
    const Window *current;
    Basis basis;
    Comparison comparison;
} DiffInput;

static inline bool diff_has_perf_stat(const DiffInput *input) {
    return perf_stat_saved(input->baseline->sum) || perf_stat_saved(input->current->sum);
}

/* Refuses malformed conditions as bad usage. */
MUST_CHECK int fail_if_check(Invocation *invocation, Error *error);

/* Returns 0 or EXIT_CONDITION_HELD, having said why on standard error; or fails if a metric was not measured. */
MUST_CHECK int fail_if_judge(const DiffInput *input, Error *error);
