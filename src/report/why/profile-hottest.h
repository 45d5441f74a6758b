/* The functions in which a cgroup was sampled most. */
#pragma once

#include "model/section-profile.h"

typedef struct HotFunction {
    const char *dso; /* both are borrowed from the epoch */
    const char *symbol;
    uint64_t samples;
    double percent; /* of all the cgroup's samples */
} HotFunction;

/*
 * Fills up to `limit` functions, hottest first, from SECTION_PROFILE. A symbol may be PROFILE_UNKNOWN. Returns how
 * many it filled, which is 0 without samples, or -ENOMEM.
 */
MUST_CHECK int profile_hottest(const Epoch *epoch, const char *cgroup, bool with_descendants, HotFunction *ret,
                               size_t limit);
