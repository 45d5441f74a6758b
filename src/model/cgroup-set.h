/* Cgroups by their paths: which lies beneath which, and sets of them. */
#pragma once

#include "model/names.h"

/* Paths begin with a slash; these two do not, and lie beneath no cgroup. */
#define CGROUP_OTHER "(other)"     /* what did not fit a table */
#define CGROUP_OUTSIDE "(outside)" /* tasks outside the daemon's cgroup namespace */

/*
 * After a cgroup's path, or alone for the root, names a pool of its descendants. No real path has two slashes in a row.
 * A pool of culprits that are all of one workload goes on with a colon and the workload's key.
 */
#define CGROUP_POOL "//" CGROUP_OTHER

/* False for CGROUP_OTHER, CGROUP_OUTSIDE and pools. */
bool cgroup_is_real(const char *path);

/* True for pools and CGROUP_OTHER, which mix cgroups that have nothing to do with each other. */
bool cgroup_is_pool(const char *path);

/* Names the pool beneath `parent`. The workload may be "". Returns 0, -ENAMETOOLONG or -ENOMEM. */
MUST_CHECK int cgroup_pool_add(Names *names, const char *parent, const char *workload, Name *ret);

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
