/* Two windows' frames, joined by workload, and their steps, by which a change is told from noise. */
#pragma once

#include "analysis/cgroup-select.h"
#include "analysis/series.h"
#include "window/window.h"

/* The busiest workloads are tested; the rest are too small to stand out beside them. */
#define TESTED_WORKLOAD_LIMIT 256

/* Only their own tasks count, so that a change is not told once for each level of the tree. */
#define N_WORKLOAD_FIELDS 2
extern const Field workload_fields[N_WORKLOAD_FIELDS];

/* A zeroed Comparison is empty. It borrows the windows, which have FRAME_SECTIONS, and their selection. */
typedef struct Comparison {
    const Window *windows[N_SIDES];
    const CgroupSelection *selection;
    bool totals; /* are compared, whatever the windows' lengths */
    Frame frames[N_SIDES];
    Figures whole[N_SIDES]; /* of the followed cgroups together, or with none of the host */

    Series series[N_SIDES];
    CgroupSet tested[TESTED_WORKLOAD_LIMIT];
    Change changes[TESTED_WORKLOAD_LIMIT * N_WORKLOAD_FIELDS];
    size_t n_tested;
} Comparison;

/* Clear the comparison after a failure too. */
MUST_CHECK int comparison_make(Comparison *comparison, const Window *baseline, const Window *current,
                               const CgroupSelection *selection, Error *error);
void comparison_clear(Comparison *comparison);

/* Whether totals over these two coverages are compared as rates. */
bool comparison_scales(const Comparison *comparison, uint64_t before_ns, uint64_t after_ns);

/* The change_percent() of a field. */
double comparison_percent(const Comparison *comparison, Field field, const Figures sides[N_SIDES]);

/* Without this, a Change has no steps, and so neither stands out nor is noise. */
MUST_CHECK int comparison_read_steps(Comparison *comparison, Error *error);

/* The means are the windows' own figures, which for a percentile is not the mean of the steps. */
Change comparison_of_whole(const Comparison *comparison, Field field);

/* For one of the workload_fields. The means are NAN if the workload is not among those tested. */
Change comparison_of_workload(const Comparison *comparison, CgroupSet workload, Field field);
