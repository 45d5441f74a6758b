/*
 * A sum of any number of epochs in bounded memory. Totals stay exact, and lesser cgroups and culprits are pooled as in
 * the store's tiers. A level that is full is pooled and added to the next, so each stretch of time is judged by itself:
 * a culprit that comes late is not pooled for being small beside all that went before.
 */
#pragma once

#include "model/epoch.h"

#define N_SUM_LEVELS 4

/* The cgroups to keep besides the heaviest. */
typedef struct Favourites {
    bool (*has)(const char *path, const void *context);
    const void *context;
} Favourites;

/* A zeroed RunningSum is empty. */
typedef struct RunningSum {
    EpochHeader header;
    Epoch *levels[N_SUM_LEVELS]; /* the latest first; any may be NULL */
} RunningSum;

void running_sum_clear(RunningSum *sum);

/* These return 0 or -ENOMEM, after which the sum is fit only to be cleared. */
MUST_CHECK int running_sum_add(RunningSum *sum, const Epoch *later, SectionMask sections, Favourites favourites);
MUST_CHECK int running_sum_merge(RunningSum *sum, const RunningSum *later, Favourites favourites);

/* Adds it all to an epoch, as epoch_add() does. */
MUST_CHECK int running_sum_read(const RunningSum *sum, Epoch *into);
