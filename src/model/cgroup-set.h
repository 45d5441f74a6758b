/* Cgroups by their paths: which lies beneath which, and sets of them. */
#pragma once

#include "base/macro.h"

/* Paths begin with a slash; these two do not, and lie beneath no cgroup. */
#define CGROUP_OTHER "(other)"     /* what did not fit a table */
#define CGROUP_OUTSIDE "(outside)" /* tasks outside the daemon's cgroup namespace */

/* After a cgroup's path, names a pool of its descendants. No real path has two slashes in a row. */
#define CGROUP_POOL "//" CGROUP_OTHER

/* False for CGROUP_OTHER, CGROUP_OUTSIDE and pools. */
bool cgroup_is_real(const char *path);

/* True if `path` is `ancestor` or lies beneath it. */
bool cgroup_path_within(const char *path, const char *ancestor);

/* What follows the last slash; "" for the root. */
const char *cgroup_leaf(const char *path);

/* Some cgroups with their descendants; with no paths, the whole host. The paths are borrowed, and sorted. */
typedef struct CgroupSet {
    const char *const *paths;
    size_t n_paths;
} CgroupSet;

void paths_sort(const char **paths, size_t n_paths);

/* This very path among its own, or NULL. */
const char *const *cgroup_set_find(CgroupSet set, const char *path);

/* The shortest of its paths that `path` is or lies beneath, or NULL. */
const char *const *cgroup_set_find_outermost(CgroupSet set, const char *path);

static inline bool cgroup_set_covers(CgroupSet set, const char *path) {
    return set.n_paths == 0 || cgroup_set_find_outermost(set, path);
}
