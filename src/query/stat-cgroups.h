/* Which cgroups `stat`, `topdown` and the topdown part of a diff have rows for. */
#pragma once

#include "model/epoch.h"

/* Paths in the order in which they were chosen, none twice. A zeroed StatCgroups is empty. */
typedef struct StatCgroups {
    const char **paths;
    size_t n;
    size_t capacity;
    Names names;
    bool has_system;
} StatCgroups;

void stat_cgroups_clear(StatCgroups *cgroups);

/* A pattern as for cgroup_select(), or, if that finds nothing, a regular expression as perf takes it. */
MUST_CHECK int stat_cgroups_add_matching(StatCgroups *cgroups, const Epoch *const *epochs, size_t n_epochs,
                                         const char *pattern, Error *error);

/* The whole system, or whatever saved perf output has rows for. */
MUST_CHECK int stat_cgroups_add_default(StatCgroups *cgroups, const Epoch *epoch, Error *error);

/* Up to `n` more: those whose own tasks were counted longest. */
MUST_CHECK int stat_cgroups_add_busiest(StatCgroups *cgroups, const Epoch *epoch, size_t n, Error *error);
