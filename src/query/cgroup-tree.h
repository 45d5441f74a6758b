/* A window's cgroups as a tree, in which each one's figures include its descendants'. */
#pragma once

#include "model/section-cgroups.h"

#define CGROUP_TREE_SECTIONS                                                                       \
    (SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_WAITS) | SECTION_BIT(SECTION_THROTTLING) | \
     SECTION_BIT(SECTION_CGROUP_INFO))

/* Ancestors below this depth get no node of their own, which bounds what one path in a file can cost. */
#define CGROUP_DEPTH_LIMIT 64

typedef struct CgroupNode {
    const char *path;
    const struct CgroupNode *parent;
    const char *label;    /* "" without one */
    const char *workload; /* "" without one */
    unsigned depth;       /* 0 for the root, and for what lies beneath no cgroup */
    bool has_own_tasks;
    uint64_t usage[N_USAGE_VALUES];
    uint64_t own_usage[N_USAGE_VALUES];
    uint64_t waits[N_WAITS_VALUES];
    /* Of its own limit only, as in cpu.stat. */
    uint64_t throttling[N_THROTTLING_VALUES];
    uint64_t info[N_CGROUP_INFO_VALUES];
} CgroupNode;

/* Nodes are in tree order: each is followed by its descendants. A zeroed CgroupTree is empty. */
typedef struct CgroupTree {
    CgroupNode *nodes;
    size_t n_nodes;
    size_t capacity;
    Names paths;
    const CgroupNode **by_path; /* indexed by the Name in `paths` */
    /* The time that the figures cover; 0 where they were not measured. */
    uint64_t usage_covered_ns;
    uint64_t waits_covered_ns;
    uint64_t throttling_covered_ns;
} CgroupTree;

/* Labels are borrowed from the epoch. */
MUST_CHECK int cgroup_tree_build(const Epoch *epoch, CgroupTree *ret, Error *error);
void cgroup_tree_clear(CgroupTree *tree);

const CgroupNode *cgroup_tree_find(const CgroupTree *tree, const char *path);

/* The same, or for a cgroup whose time did not fit the hook's table, the node where that went. */
const CgroupNode *cgroup_tree_find_or_other(const CgroupTree *tree, const char *path);
