#include "query/cgroup-tree.h"

#include <string.h>

#include "base/array.h"

/* While the tree is built, the node of path number n is nodes[n - 1]. */
typedef struct Builder {
    CgroupTree *tree;
    Name *parents; /* by node; NAME_EMPTY at the top */
    size_t parent_capacity;
} Builder;

void cgroup_tree_clear(CgroupTree *tree) {
    free(tree->nodes);
    free(tree->by_path);
    names_clear(&tree->paths);
    *tree = (CgroupTree){0};
}

static int add_node(Builder *builder, const char *path, Name parent, Name *ret) {
    CgroupTree *tree = builder->tree;
    if (names_add(&tree->paths, path, ret) < 0)
        return -ENOMEM;
    if (*ret <= tree->n_nodes)
        return 0;
    if (ARRAY_RESERVE(tree->nodes, tree->capacity, *ret) < 0 ||
        ARRAY_RESERVE(builder->parents, builder->parent_capacity, *ret) < 0)
        return -ENOMEM;

    builder->parents[tree->n_nodes] = parent;
    tree->nodes[tree->n_nodes++] = (CgroupNode){
        .path = names_text(&tree->paths, *ret),
        .label = "",
        .workload = "",
        .depth = parent ? tree->nodes[parent - 1].depth + 1 : 0,
    };
    return 0;
}

/* Ancestors are added first, so each node comes after its parent. */
static int add_path(Builder *builder, const char *path, Name *ret) {
    if (*path != '/')
        return add_node(builder, *path ? path : CGROUP_OTHER, NAME_EMPTY, ret);
    if (names_find(&builder->tree->paths, path, ret))
        return 0;

    AUTO_FREE char *prefix = strdup(path);
    if (!prefix)
        return -ENOMEM;
    int r = add_node(builder, "/", NAME_EMPTY, ret);
    char *slash = prefix;
    for (unsigned depth = 1; r >= 0 && depth < CGROUP_DEPTH_LIMIT && (slash = strchr(slash + 1, '/')); depth++) {
        *slash = '\0';
        r = add_node(builder, prefix, *ret, ret);
        *slash = '/';
    }
    return r < 0 ? r : add_node(builder, path, *ret, ret);
}

static void fill_node(CgroupNode *node, const Epoch *epoch, Section section, size_t row) {
    const Table *table = &epoch->tables[section];
    const uint64_t *values = table_values(table, row);
    if (section == SECTION_CGROUPS) {
        values_merge(table->schema, node->own_usage, values);
        values_merge(table->schema, node->usage, values);
        node->has_own_tasks = true;
    } else if (section == SECTION_WAITS) {
        values_merge(table->schema, node->waits, values);
    } else if (section == SECTION_THROTTLING) {
        values_merge(table->schema, node->throttling, values);
    } else {
        /* A pod's name may have become known only later in the window. */
        const uint32_t *keys = table_keys(table, row);
        if (keys[CGROUP_INFO_KEY_LABEL] != NAME_EMPTY)
            node->label = epoch_text(epoch, keys[CGROUP_INFO_KEY_LABEL]);
        if (keys[CGROUP_INFO_KEY_WORKLOAD] != NAME_EMPTY)
            node->workload = epoch_text(epoch, keys[CGROUP_INFO_KEY_WORKLOAD]);
        values_merge(table->schema, node->info, values);
    }
}

static int build(Builder *builder, const Epoch *epoch) {
    CgroupTree *tree = builder->tree;
    for (Section section = 0; section < N_SECTIONS; section++) {
        const Table *table = &epoch->tables[section];
        for (size_t row = 0; (CGROUP_TREE_SECTIONS & SECTION_BIT(section)) && row < table->n_rows; row++) {
            Name name;
            if (add_path(builder, epoch_text(epoch, table_keys(table, row)[0]), &name) < 0)
                return -ENOMEM;
            fill_node(&tree->nodes[name - 1], epoch, section, row);
        }
    }

    for (size_t i = tree->n_nodes; builder->parents && i-- > 0;)
        if (builder->parents[i] != NAME_EMPTY) {
            CgroupNode *parent = &tree->nodes[builder->parents[i] - 1];
            values_merge(&cgroups_schema, parent->usage, tree->nodes[i].usage);
            values_merge(&waits_schema, parent->waits, tree->nodes[i].waits);
        }
    return 0;
}

/* The slash sorts first, so that /a/b comes before /a.b, and the real cgroups before the others. */
static int compare_nodes(const void *left, const void *right) {
    const unsigned char *a = (const unsigned char *)((const CgroupNode *)left)->path;
    const unsigned char *b = (const unsigned char *)((const CgroupNode *)right)->path;
    for (; *a && *a == *b; a++)
        b++;
    return (*a == '/' ? 1 : *a) - (*b == '/' ? 1 : *b);
}

static void link_nodes(CgroupTree *tree) {
    for (size_t i = 0; i < tree->n_nodes; i++) {
        Name name;
        if (names_find(&tree->paths, tree->nodes[i].path, &name))
            tree->by_path[name] = &tree->nodes[i];
        const CgroupNode *above = i > 0 ? &tree->nodes[i - 1] : NULL;
        while (above && above->depth >= tree->nodes[i].depth)
            above = above->parent;
        tree->nodes[i].parent = above;
    }
}

int cgroup_tree_build(const Epoch *epoch, CgroupTree *ret, Error *error) {
    CgroupTree tree = {
        .usage_covered_ns = epoch->tables[SECTION_CGROUPS].covered_ns,
        .waits_covered_ns = epoch->tables[SECTION_WAITS].covered_ns,
        .throttling_covered_ns = epoch->tables[SECTION_THROTTLING].covered_ns,
    };
    Builder builder = {.tree = &tree};
    int r = build(&builder, epoch);
    free(builder.parents);
    tree.by_path = calloc(names_count(&tree.paths), sizeof *tree.by_path);
    if (r < 0 || !tree.by_path) {
        cgroup_tree_clear(&tree);
        return error_no_memory(error);
    }
    ARRAY_SORT(tree.nodes, tree.n_nodes, compare_nodes);
    link_nodes(&tree);
    *ret = tree;
    return 0;
}

const CgroupNode *cgroup_tree_find(const CgroupTree *tree, const char *path) {
    Name name;
    return tree->by_path && names_find(&tree->paths, path, &name) ? tree->by_path[name] : NULL;
}

const CgroupNode *cgroup_tree_find_or_other(const CgroupTree *tree, const char *path) {
    const CgroupNode *node = cgroup_tree_find(tree, path);
    return node ? node : cgroup_tree_find(tree, CGROUP_OTHER);
}
