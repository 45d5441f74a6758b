/* The parts of `diff` that tell change from noise: the standouts that open it on a terminal, and --fail-if. */
#pragma once

#include "perfcmpctl/diff-part.h"

#define FAIL_IF_OPTION \
    { "fail-if", 0, "CONDITION", "Exit with status 3 if it holds, as 'run_delay>+20%'; may be repeated" }

/* Refuses malformed conditions as bad usage. */
MUST_CHECK int fail_if_check(Invocation *invocation, Error *error);

/*
 * Returns 0 or EXIT_CONDITION_HELD, having said why on standard error; or fails if a metric was not measured. The
 * windows need the sections of standouts_diff_part.
 */
MUST_CHECK int fail_if_judge(const DiffInput *input, Error *error);
