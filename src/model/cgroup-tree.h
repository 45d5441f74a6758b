/*
 * The cgroups that some epochs name, with their ancestors. An epoch's rows count a cgroup's own tasks only; a frame
 * adds them to its ancestors for the fields, and RollUp for anything else.
 */
#pragma once

#include "model/section-cgroups.h"

/* Ancestors below this depth get no node of their own, which bounds what one path in a file can cost. */
#define CGROUP_DEPTH_LIMIT 64
#define CGROUP_TREE_EPOCH_LIMIT 64

typedef struct CgroupNode {
    const char *path;
    const struct CgroupNode *parent;
    unsigned depth; /* 0 for the root, and for what lies beneath no cgroup */
    Name name;      /* of its path, in the tree's `paths` */
    size_t length;  /* of its path */
    bool is_pool;

    /* From SECTION_CGROUP_INFO, in the latest epoch that tells. The texts are "" where none does. */
    const char *label;
    const char *workload;
    uint64_t info[N_CGROUP_INFO_VALUES];
    uint64_t epochs; /* a bit for each that has the cgroup there */
} CgroupNode;

/* Nodes are in tree order: each is followed by its descendants. A zeroed CgroupTree is empty. */
typedef struct CgroupTree {
    CgroupNode *nodes;
    size_t n_nodes;
    size_t capacity;
    Names paths;
    const CgroupNode **by_path; /* indexed by the Name in `paths` */
    /* That Name for each name of the last epoch, or NAME_EMPTY; and the generation of those. */
    ARRAY_OF(Name) in_tree;
    uint64_t generation;
} CgroupTree;

/* From the rows of these sections. Labels are borrowed from the epochs. Returns 0 or -ENOMEM; clear it either way. */
MUST_CHECK int cgroup_tree_build(CgroupTree *tree, const Epoch *const *epochs, size_t n_epochs, SectionMask sections);
void cgroup_tree_clear(CgroupTree *tree);

/*
 * Makes it the tree of the next epoch of a series. While their names are the same (epoch_recycle()), it keeps the nodes
 * that it has, even of cgroups that this epoch lacks. Returns 1 if the nodes have changed, 0 or -ENOMEM.
 */
MUST_CHECK int cgroup_tree_update(CgroupTree *tree, const Epoch *epoch, SectionMask sections);

/* cgroup_tree_find() for a name of the tree's last epoch. */
const CgroupNode *cgroup_tree_find_name(const CgroupTree *tree, const Epoch *epoch, Name name);

/* NULL if there is none, or for NULL. */
const CgroupNode *cgroup_tree_find(const CgroupTree *tree, const char *path);

/* What a tree knows of any cgroup or pool, even one that it has no node for, as a culprit need not have. */
typedef struct CgroupPlace {
    const CgroupNode *node; /* the nearest real cgroup that is it or holds it; NULL if it lies beneath none */
    const char *workload;   /* as cgroup_whole_workload() gives it */
} CgroupPlace;

CgroupPlace cgroup_tree_place(const CgroupTree *tree, const char *path);

/* A cgroup's node; for a pool, that of its parent, which is all that is known of its tasks. NULL if there is none. */
const CgroupNode *cgroup_tree_named(const CgroupTree *tree, const char *path);

/* The key that a pod's containers, or a unit's subgroups, have in common with it and with its replicas; or "". */
const char *cgroup_whole_workload(const CgroupNode *node);

/* The nearest cgroup that is or holds both. NULL if there is none, or for NULL. */
const CgroupNode *cgroup_common_ancestor(const CgroupNode *a, const CgroupNode *b);

static inline uint32_t cgroup_number(const CgroupTree *tree, const CgroupNode *node) {
    return (uint32_t)(node - tree->nodes);
}

static inline CgroupSet cgroup_alone(const CgroupNode *node) {
    return (CgroupSet){&node->path, 1};
}

/* What a cgroup is followed by across deploys: its workload, or else its path. */
static inline const char *cgroup_key(const CgroupNode *node) {
    return *node->workload ? node->workload : node->path;
}

/* The same for a path, which the tree need not have; "" for NULL. */
static inline const char *cgroup_tree_key(const CgroupTree *tree, const char *path) {
    const CgroupNode *node = cgroup_tree_find(tree, path);
    return node ? cgroup_key(node) : path ?: "";
}

/* The number that follows those of a node's descendants; for NULL, those of all nodes. */
static inline size_t cgroup_subtree_end(const CgroupTree *tree, const CgroupNode *node) {
    size_t end = node ? (size_t)(node - tree->nodes) + 1 : tree->n_nodes;
    while (end < tree->n_nodes && tree->nodes[end].depth > node->depth)
        end++;
    return end;
}

/* The node in which a row of this cgroup counts, as for RollUp; NULL if there is none. */
const CgroupNode *cgroup_tree_owner(const CgroupTree *tree, const char *path);

/*
 * Visits each row of a section, for its own cgroup and then for each ancestor:
 *
 *     for (RollUp up = {tree, epoch, section}; roll_up_next(&up);)
 *
 * A cgroup that the tree lacks counts in the pool of its nearest ancestor that has one, or else as CGROUP_OTHER: there
 * its time went if it did not fit the switch probe's table.
 */
typedef struct RollUp {
    const CgroupTree *tree;
    const Epoch *epoch;
    Section section;

    const CgroupNode *node;
    bool is_own;
    const uint32_t *keys;
    const uint64_t *values;

    size_t next_row;
} RollUp;

bool roll_up_next(RollUp *up);

/* Makes `ret` the section with descendants included, and a cgroup_number() for each cgroup. Returns 0 or -ENOMEM. */
MUST_CHECK int roll_up_table(const CgroupTree *tree, const Epoch *epoch, Section section, Table *ret);
