/* The functions in which a cgroup was sampled most. */
#pragma once

#include "analysis/blame.h"
#include "model/section-profile.h"

/* To name a function, or a kind of work, by. */
#define FEWEST_SAMPLES 5

typedef struct HotFunction {
    const char *dso; /* both are borrowed from the epoch */
    const char *symbol;
    uint64_t samples;
    double percent; /* of the samples that count */
} HotFunction;

/*
 * Fills up to `limit` functions, hottest first, from SECTION_PROFILE. A symbol may be PROFILE_UNKNOWN. Returns how
 * many it filled, which is 0 without samples, or -ENOMEM.
 *
 * Unless `tasks` is NULL, only those threads count, each in proportion to its time there.
 */
MUST_CHECK int profile_hottest(const Epoch *epoch, Scope scope, const TaskShares *tasks, HotFunction *ret,
                               size_t limit);
