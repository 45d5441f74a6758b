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

/* Adds the cgroups that the chosen ones' workloads had before or after a deploy. */
MUST_CHECK int cgroup_selection_follow_workloads(CgroupSelection *selection, const Epoch *const *epochs,
                                                 size_t n_epochs, Error *error);

static inline const char *const *cgroup_selection_paths(const CgroupSelection *selection) {
    return (const char *const *)selection->paths;
}

bool cgroup_selection_has(const CgroupSelection *selection, const char *path);

/* True if the path is selected or lies beneath one that is. */
bool cgroup_selection_covers(const CgroupSelection *selection, const char *path);

/* Queries take several cgroups as an array of paths. It must be sorted, as a selection's is, and is searched by halves.
 */
void paths_sort(const char **paths, size_t n_paths);

/* The shortest of them that `path` is or lies beneath, or NULL. */
const char *const *paths_find_outermost(const char *const *paths, size_t n_paths, const char *path);

/* True if there are no paths, or `path` is or lies beneath one of them. */
bool paths_cover(const char *const *paths, size_t n_paths, const char *path);
