/* Which cgroups a --cgroup option means. */
#pragma once

#include "model/epoch.h"

/* Sorted paths, none repeated. A zeroed CgroupSelection is empty. */
typedef struct CgroupSelection {
    char **paths;
    size_t n_paths;
    size_t capacity;
} CgroupSelection;

void cgroup_selection_clear(CgroupSelection *selection);

/*
 * Adds the cgroups that the patterns name, among all that occur in any section of the epoch and their ancestors. A
 * pattern is a path (with or without the mount point or the first slash), a glob, a unit name or `namespace/pod`; the
 * last needs SECTION_CGROUP_INFO. `patterns` ends with NULL. Call it once for each window of a comparison.
 */
MUST_CHECK int cgroup_selection_add(CgroupSelection *selection, const Epoch *epoch, const char *const *patterns,
                                    Error *error);

/* The same for one or two epochs (`other` may be NULL), failing with -ENOENT if a pattern names nothing in either. */
MUST_CHECK int cgroup_select(CgroupSelection *selection, const Epoch *epoch, const Epoch *other,
                             const char *const *patterns, Error *error);

bool cgroup_selection_has(const CgroupSelection *selection, const char *path);

/* True if the path is selected or lies beneath one that is. */
bool cgroup_selection_covers(const CgroupSelection *selection, const char *path);
