/* The readings of /proc/schedstat that a file holds, added up into one epoch. */
#pragma once

#include "model/sched-snapshot.h"

/* 34 years at 1000 Hz. */
#define SERIES_JIFFIES_LIMIT (UINT64_C(1) << 40)

/* A zeroed SchedSeries is empty. */
typedef struct SchedSeries {
    Epoch *epoch;
    SchedSnapshot last;
    size_t n_snapshots;
    uint64_t jiffies;
} SchedSeries;

void sched_series_clear(SchedSeries *series);

/* Takes the next reading over, and leaves an empty one. Refuses one that cannot follow the last within one boot. */
MUST_CHECK int sched_series_add(SchedSeries *series, SchedSnapshot *snapshot, Error *error);

/* Hands over the sum, which has FACT_UNTIMED. A single reading gives its totals since boot. */
MUST_CHECK int sched_series_finish(SchedSeries *series, Epoch **ret, Error *error);
