/*
 * Which cgroups a --cgroup option means, and which are the same workload. This is the one way to follow a workload
 * across a deploy: cgroups of any of the windows belong together if they have the same cgroup_key(), as replicas do
 * too.
 */
#pragma once

#include "model/cgroup-tree.h"

/* A zeroed CgroupSelection is empty. Its sets are empty, and so stand for the host, if nothing was asked for. */
typedef struct CgroupSelection {
    CgroupTree tree; /* of all the windows, whose labels it borrows */
    CgroupSet named;
    CgroupSet followed; /* with the other cgroups of their workloads, if there are several windows */
    bool has_replicas;  /* some of those others ran in the last window too */

    size_t n_epochs;
    const char **by_workload;
    CgroupSet *workloads;      /* by cgroup_number() */
    const CgroupNode **latest; /* likewise */
} CgroupSelection;

void cgroup_selection_clear(CgroupSelection *selection);

/*
 * Finds the cgroups that the patterns name, among all that occur in any section of the epochs and their ancestors. A
 * pattern is a path (with or without the mount point or the first slash), a glob, a unit name or `namespace/pod`; the
 * last needs SECTION_CGROUP_INFO, as following does. `patterns` is NULL or ends with NULL. Fails with -ENOENT if one
 * names nothing. Clear the selection after a failure too.
 */
MUST_CHECK int cgroup_select(CgroupSelection *selection, const Epoch *const *epochs, size_t n_epochs,
                             const char *const *patterns, Error *error);

/*
 * Which nodes of an epoch's own tree one pattern names, by cgroup_number(); NULL without memory. For callers that have
 * the tree already, and follow nothing.
 */
bool *cgroup_tree_match(const CgroupTree *tree, const Epoch *epoch, const char *pattern);

/* As cgroup_select(), for known cgroups. To keep replicas apart, it follows only those that came or went. */
MUST_CHECK int cgroup_follow(CgroupSelection *selection, const Epoch *const *epochs, size_t n_epochs, CgroupSet named,
                             Error *error);

/* All cgroups of the workload that a cgroup of its tree belongs to. */
static inline CgroupSet cgroup_workload(const CgroupSelection *selection, const char *path) {
    return selection->workloads[cgroup_number(&selection->tree, cgroup_tree_find(&selection->tree, path))];
}

/* The same if the cgroup is missing from a window, as after a deploy; otherwise the cgroup alone. */
CgroupSet cgroup_workload_if_moved(const CgroupSelection *selection, const char *path);

/* If any of a workload's cgroups came or went, one of the latest window stands for all. Otherwise each for itself. */
static inline const CgroupNode *cgroup_latest(const CgroupSelection *selection, const CgroupNode *node) {
    return selection->latest[cgroup_number(&selection->tree, node)];
}
