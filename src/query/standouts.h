/* The changes between two windows that stand out from the variation within them. */
#pragma once

#include "query/series.h"
#include "query/window.h"

/* The busiest workloads are compared; the rest are too small to stand out beside them. */
#define STANDOUT_WORKLOAD_LIMIT 256

/* Two windows with at least CGROUP_TREE_SECTIONS, read again in steps. It borrows them, and the paths. */
typedef struct Comparison {
    const char *const *paths;
    size_t n_paths;
    Census baseline;
    Census current;
    Names workloads;
    Series *baseline_series;
    Series *current_series;
} Comparison;

/* Of some cgroups together, or with no paths of the host. */
MUST_CHECK int comparison_make(const Window *baseline, const Window *current, const char *const *paths, size_t n_paths,
                               Comparison *ret, Error *error);
void comparison_clear(Comparison *comparison);

/* The means are the windows' own figures, which for a percentile is not the mean of the steps. */
Change comparison_of_whole(const Comparison *comparison, Measure measure);

/* For the own tasks of the workload with this key. False if it is not among those compared. */
bool comparison_of_workload(const Comparison *comparison, const char *key, Measure measure, Change *ret);

typedef struct Standout {
    const char *name; /* of the workload, or NULL for the whole */
    Measure measure;
    Change change;
} Standout;

/* Weightiest first. Names are borrowed from the comparison. */
typedef struct Standouts {
    Standout *items;
    size_t n_items;
    size_t capacity;
    bool judged; /* false if the windows have too few steps */
} Standouts;

MUST_CHECK int standouts_find(const Comparison *comparison, Standouts *ret, Error *error);
void standouts_clear(Standouts *standouts);
