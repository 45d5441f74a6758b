/* Which cause accounts for a rise of run delay. It need not be the largest, which may have been there all along. */
#pragma once

#include "query/blame.h"

typedef struct RiseSide {
    const Causes *causes;
    const CgroupTree *tree;
    uint64_t covered_ns;
} RiseSide;

/*
 * The cause of `after` whose rate grew most, if it makes up more than half of the growth; else NULL. Culprits are
 * followed across deploys.
 */
const Cause *rise_main_cause(const RiseSide *before, const RiseSide *after, double *ret_share);
