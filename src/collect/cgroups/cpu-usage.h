/*
 * CPU time by cgroup from the kernel's files, for hosts where the switch probe does not run. The files include
 * descendants, so a subtree that did not run is not read, and what a removed cgroup used last counts as its parent's.
 */
#pragma once

#include "collect/cgroups/cgroups-hierarchy.h"
#include "model/epoch.h"

/* A zeroed CpuUsage has read nothing. */
typedef struct CpuUsage {
    bool was_tried;
    bool has_begun; /* with a first reading, which measures nothing */
} CpuUsage;

typedef void (*RunningVisitor)(void *userdata, const CgroupDirectory *node);

/* Fills the CPU time of SECTION_CGROUPS, and visits the cgroups that ran. Returns 0 or -ENOMEM. */
MUST_CHECK int cpu_usage_add(CpuUsage *usage, CgroupHierarchy *hierarchy, RunningVisitor visit, void *userdata,
                             Epoch *epoch);
