/* One window's cgroups, chosen and sorted. */
#pragma once

#include "query/cgroup-tree.h"

#define CGROUP_REPORT_SECTIONS                                                         \
    (CGROUP_TREE_SECTIONS | SECTION_BIT(SECTION_FACTS) | SECTION_BIT(SECTION_EVENTS) | \
     SECTION_BIT(SECTION_COUNTS_BY_CGROUP))

typedef enum CgroupOrder {
    CGROUPS_BY_DELAY,
    CGROUPS_BY_CPU,
    CGROUPS_BY_P99,
    CGROUPS_BY_THROTTLING,
    CGROUPS_BY_PATH,
    N_CGROUP_ORDERS,
} CgroupOrder;

typedef struct CgroupReportOptions {
    const char *const *patterns; /* NULL or empty for all; a match brings its descendants */
    CgroupOrder order;
    bool per_cpu; /* needs SECTION_CELLS */
} CgroupReportOptions;

typedef struct CgroupCount {
    uint64_t scaled;
    bool measured;
} CgroupCount;

typedef struct CgroupOnCpu {
    uint32_t cpu;
    uint64_t usage[N_USAGE_VALUES];
} CgroupOnCpu;

typedef struct CgroupRow {
    const CgroupNode *node;
    uint64_t rank;
    const CgroupCount *counts; /* one for each event */
    const CgroupOnCpu *cpus;   /* ascending; only those that it used */
    size_t n_cpus;
} CgroupRow;

/* A zeroed CgroupReport is empty. It borrows names from the epoch. */
typedef struct CgroupReport {
    CgroupTree tree;
    CgroupRow *rows;
    size_t n_rows;
    const char **events;
    size_t n_events;
    bool per_cpu;
    CgroupCount *counts;
    CgroupOnCpu *cells;
} CgroupReport;

/* Fails with -ENODATA, and the reason, if cgroups were not measured. Clear the report after a failure too. */
MUST_CHECK int cgroup_report_build(const Epoch *epoch, const CgroupReportOptions *options, CgroupReport *report,
                                   Error *error);
void cgroup_report_clear(CgroupReport *report);

/* Why an epoch has no figures by cgroup. */
const char *cgroups_unmeasured_reason(const Epoch *epoch);
