/*
 * Which cgroups a table of counts has rows for. In a comparison, all the cgroups of a workload that moved make one row,
 * under the latest of their paths.
 */
#pragma once

#include "analysis/cgroup-select.h"
#include "base/array.h"

/* Among the cgroups to count: everything on the CPUs, the idle task included. */
#define WHOLE_SYSTEM ""

/* A zeroed StatCgroups is empty. */
typedef struct StatCgroups {
    const Epoch *const *epochs;
    size_t n_epochs;
    CgroupSelection all;
    ARRAY_OF(const char *) paths; /* of the rows, in the order in which they were chosen */
    size_t *row_plus_one;         /* by cgroup_number() */
    size_t system_plus_one;
    bool has_moved; /* some row is of several cgroups */
} StatCgroups;

/* Starts with no rows. The epochs are borrowed. */
MUST_CHECK int stat_cgroups_open(StatCgroups *cgroups, const Epoch *const *epochs, size_t n_epochs, Error *error);
void stat_cgroups_clear(StatCgroups *cgroups);

/* A row for WHOLE_SYSTEM or a borrowed path, unless it has one. The cgroup need not have run. */
MUST_CHECK int stat_cgroups_add(StatCgroups *cgroups, const char *path, Error *error);

/* A pattern as for cgroup_select(), or, if that finds nothing, a regular expression as perf takes it. */
MUST_CHECK int stat_cgroups_add_matching(StatCgroups *cgroups, const char *pattern, Error *error);

/* The whole system, or whatever saved perf output has rows for; and those whose own tasks were counted longest. */
MUST_CHECK int stat_cgroups_add_default(StatCgroups *cgroups, size_t n_busiest, Error *error);
