/* Two windows' cgroups side by side. A workload that moved to new paths in a deploy is one row. */
#pragma once

#include "query/cgroup-tree.h"

#define CGROUP_CHANGES_SECTIONS (CGROUP_TREE_SECTIONS | SECTION_BIT(SECTION_FACTS))

enum {
    BASELINE_SIDE,
    CURRENT_SIDE,
    N_CGROUP_SIDES
};

typedef struct CgroupSide {
    const char *path; /* the busiest of the workload's, or NULL if none ran */
    uint64_t busiest_ns;
    uint64_t usage[N_USAGE_VALUES];
    uint64_t own_usage[N_USAGE_VALUES];
    uint64_t waits[N_WAITS_VALUES];
    uint64_t throttling[N_THROTTLING_VALUES];
} CgroupSide;

typedef struct CgroupChange {
    const char *path; /* the current side's if it has one */
    const char *label;
    const char *workload;
    CgroupSide sides[N_CGROUP_SIDES];
    /* The root, or what a pattern named: listed first, whatever changed. */
    bool asked_for;
    /* How far its own tasks' CPU time and run delay moved, in total or per second. Parents do not repeat a child's. */
    double movement;
} CgroupChange;

/* A zeroed CgroupChanges is empty. It borrows names from the epochs. */
typedef struct CgroupChanges {
    bool totals; /* set it before building to compare these, whatever the windows' lengths */
    /* Why there are no rows at all, or NULL. */
    const char *unmeasured;
    CgroupTree trees[N_CGROUP_SIDES];
    CgroupChange *rows; /* the largest movement first */
    size_t n_rows;
    size_t capacity;
} CgroupChanges;

/* `patterns` may be NULL. Clear the changes after a failure too. */
MUST_CHECK int cgroup_changes_build(const Epoch *baseline, const Epoch *current, const char *const *patterns,
                                    CgroupChanges *changes, Error *error);
void cgroup_changes_clear(CgroupChanges *changes);
