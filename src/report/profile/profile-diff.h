/* perf diff's ways of comparing each further side of a profile with the baseline. */
#pragma once

#include "analysis/job.h"
#include "report/profile/profile.h"

#define DIFF_WEIGHT_LIMIT 1000000

typedef enum DiffMethod {
    DIFF_DELTA,
    DIFF_DELTA_ABS,
    DIFF_RATIO,
    DIFF_WEIGHTED,
    DIFF_CYCLES, /* needs PROFILE_OF_BLOCKS */
} DiffMethod;

typedef struct ProfileDiff {
    DiffMethod method;
    uint64_t weights[2]; /* of the baseline and of the others, for DIFF_WEIGHTED */
    size_t order;        /* the side whose result sorts the rows; 0 for the baseline's share */
    bool baseline_only;  /* drops the rows that the baseline, or every other side, lacks */
    /* Of two sides: how many times the baseline's periods count, so that they are comparable. */
    double baseline_scale;
    bool by_gain; /* sorts by that comparison, whatever the method */
} ProfileDiff;

static inline double profile_baseline_scale(const Epoch *baseline, const Epoch *current, Section section, Basis basis) {
    return basis == BASIS_TOTALS
               ? 1
               : (double)current->tables[section].covered_ns / (double)baseline->tables[section].covered_ns;
}

/* `delta`, `delta-abs`, `ratio`, `wdiff:W1,W2` or `cycles`. */
MUST_CHECK int diff_method_parse(const char *text, ProfileDiff *diff, Error *error);
const char *diff_method_name(DiffMethod method);

/* Chooses and sorts the rows. With DIFF_CYCLES, it keeps the blocks that the baseline shares with another side. */
void profile_diff_arrange(Profile *profile, const ProfileDiff *diff);

/* NAN where there is none: the side lacks the row, or the method needs a baseline that lacks it. */
long double profile_diff_result(const ProfileDiff *diff, const ProfileTable *table, const ProfileRow *row, size_t side);

/* By how much the row's period grew, in the second side's time. */
double profile_diff_gain(const ProfileDiff *diff, const ProfileRow *row);

/* The samples in a block's symbol, as a row; all zero if it has none. Any other row is its own. */
ProfileRow profile_sample_row(const ProfileTable *table, const ProfileRow *row);
