/* One window's cgroups, chosen and sorted, with every field that has a key or a title. */
#pragma once

#include "analysis/frame.h"
#include "output/output.h"
#include "window/window.h"

#define CGROUP_REPORT_SECTIONS                                                                           \
    ((FRAME_SECTIONS & ~FRAME_CPU_SECTIONS) | SECTION_BIT(SECTION_FACTS) | SECTION_BIT(SECTION_EVENTS) | \
     SECTION_BIT(SECTION_COUNTS_BY_CGROUP) | BRIEF_BLAME)

typedef struct CgroupReportOptions {
    const char *const *patterns; /* a match brings its descendants; NULL for all */
    Field order;                 /* NO_FIELD for the tree's */
    uint64_t limit;
    bool wide;
    bool per_cpu; /* needs SECTION_CELLS */
} CgroupReportOptions;

/* More than any PMU is asked for; a file with more is not worth a table of them. */
#define REPORT_EVENT_LIMIT 128

/* A zeroed CgroupReport is empty. It borrows the window. */
typedef struct CgroupReport {
    const Window *window;
    CgroupReportOptions options;
    Frame frame;
    RankedCgroup *rows;
    size_t n_rows;
    Pooled pooled;
    Name events[REPORT_EVENT_LIMIT];
    size_t n_events;
    /* Both rolled up. */
    Table counts;
    Table cells;
    CpuSet cpus;
} CgroupReport;

/* Fails with -ENODATA, and the reason, if cgroups were not measured. Clear the report after a failure too. */
MUST_CHECK int cgroup_report_build(CgroupReport *report, const Window *window, const CgroupReportOptions *options,
                                   Error *error);
void cgroup_report_clear(CgroupReport *report);

void cgroup_report_write(const CgroupReport *report, Output *out);
