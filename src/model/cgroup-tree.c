#include "model/cgroup-tree.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

void cgroup_tree_clear(CgroupTree *tree) {
    free(tree->nodes);
    free(tree->by_path);
    free(tree->in_tree.items);
    names_clear(&tree->paths);
    *tree = (CgroupTree){0};
}

/* Which key says whose row it is; n_keys in a section that is not by cgroup. */
static size_t owner_key(const Schema *schema) {
    size_t key = 0;
    while (key < schema->n_keys && schema->keys[key].kind != KEY_CGROUP)
        key++;
    return key;
}

static int add_node(CgroupTree *tree, const char *path, unsigned depth, Name *ret) {
    if (ARRAY_RESERVE(tree->nodes, tree->capacity, tree->n_nodes + 1) < 0 || names_add(&tree->paths, path, ret) < 0)
        return -ENOMEM;
    if (*ret > tree->n_nodes)
        tree->nodes[tree->n_nodes++] = (CgroupNode){.path = names_text(&tree->paths, *ret),
                                                    .depth = depth,
                                                    .name = *ret,
                                                    .length = strlen(path),
                                                    .is_pool = cgroup_is_pool(path),
                                                    .label = "",
                                                    .workload = ""};
    return 0;
}

/* The nearest ancestor that an earlier path shares is the last one that need be looked up. */
static int add_path(CgroupTree *tree, const char *path, Name *ret) {
    if (*path != '/')
        return add_node(tree, path, 0, ret);
    size_t ends[CGROUP_DEPTH_LIMIT] = {1};
    unsigned depth = path[1] ? 1 : 0;
    for (const char *slash = path; depth < CGROUP_DEPTH_LIMIT && (slash = strchr(slash + 1, '/'));)
        if (slash[-1] != '/')
            ends[depth++] = (size_t)(slash - path);

    size_t n_known = tree->n_nodes;
    int r = add_node(tree, path, depth, ret);
    if (r < 0 || *ret <= n_known)
        return r;
    AUTO_FREE char *prefix = strdup(path);
    if (!prefix)
        return -ENOMEM;
    for (Name name = *ret; r >= 0 && name > n_known && depth-- > 0;) {
        prefix[ends[depth]] = '\0';
        r = add_node(tree, prefix, depth, &name);
    }
    return r;
}

static void describe_node(CgroupNode *node, const Epoch *epoch, size_t row) {
    const Table *info = &epoch->tables[SECTION_CGROUP_INFO];
    const uint32_t *keys = table_keys(info, row);
    /* Each start of the daemon has an epoch in which containers are bare ids, and in a sum that row can be the last. */
    if (*node->workload && keys[CGROUP_INFO_KEY_WORKLOAD] == NAME_EMPTY)
        return;
    if (keys[CGROUP_INFO_KEY_LABEL] != NAME_EMPTY)
        node->label = epoch_text(epoch, keys[CGROUP_INFO_KEY_LABEL]);
    if (keys[CGROUP_INFO_KEY_WORKLOAD] != NAME_EMPTY)
        node->workload = epoch_text(epoch, keys[CGROUP_INFO_KEY_WORKLOAD]);
    values_merge(info->schema, node->info, table_values(info, row));
}

static int add_owners(CgroupTree *tree, const Epoch *epoch, SectionMask sections) {
    size_t n_names = names_count(&epoch->names);
    if (ARRAY_RESERVE(tree->in_tree.items, tree->in_tree.capacity, n_names) < 0)
        return -ENOMEM;
    Name *in_tree = tree->in_tree.items;
    tree->in_tree.n = tree->generation == epoch->names.generation ? tree->in_tree.n : 0;
    memset(in_tree + tree->in_tree.n, 0, (n_names - tree->in_tree.n) * sizeof *in_tree);
    tree->in_tree.n = n_names;
    tree->generation = epoch->names.generation;

    for (Section section = 0; section < N_SECTIONS; section++) {
        const Table *table = &epoch->tables[section];
        size_t key = owner_key(table->schema), stride = table->schema->n_keys;
        for (size_t row = 0; (sections & SECTION_BIT(section)) && key < stride && row < table->n_rows; row++) {
            Name path = table->keys[row * stride + key];
            /* Time must not get lost for want of a name. */
            if (!in_tree[path] && (path != NAME_EMPTY || section == SECTION_CGROUPS) &&
                add_path(tree, path == NAME_EMPTY ? CGROUP_OTHER : epoch_text(epoch, path), &in_tree[path]) < 0)
                return -ENOMEM;
        }
    }
    return 0;
}

static void describe_nodes(CgroupTree *tree, const Epoch *epoch, size_t number, SectionMask sections) {
    const Table *info = &epoch->tables[SECTION_CGROUP_INFO];
    for (size_t row = 0; (sections & SECTION_BIT(SECTION_CGROUP_INFO)) && row < info->n_rows; row++) {
        Name path = table_keys(info, row)[CGROUP_INFO_KEY_CGROUP];
        if (path == NAME_EMPTY)
            continue;
        Name name = tree->in_tree.items[path];
        /* Until the nodes are first sorted, they are in the order of their names. */
        CgroupNode *node = &tree->nodes[tree->by_path ? cgroup_number(tree, tree->by_path[name]) : name - 1];
        describe_node(node, epoch, row);
        node->epochs |= UINT64_C(1) << number;
    }
}

/* The slash sorts first, so that /a/b comes before /a.b, and the real cgroups before the others. */
static int compare_nodes(const void *left, const void *right) {
    const CgroupNode *first = *(const CgroupNode *const *)left, *second = *(const CgroupNode *const *)right;
    /* Siblings' paths begin alike for a hundred bytes and more. */
    size_t same = 0, shorter = MIN(first->length, second->length);
    while (same + sizeof(uint64_t) <= shorter && memcmp(first->path + same, second->path + same, sizeof(uint64_t)) == 0)
        same += sizeof(uint64_t);
    const unsigned char *a = (const unsigned char *)first->path + same, *b = (const unsigned char *)second->path + same;
    for (; *a && *a == *b; a++)
        b++;
    return (*a == '/' ? 1 : *a) - (*b == '/' ? 1 : *b);
}

static void link_nodes(CgroupTree *tree) {
    for (size_t i = 0; i < tree->n_nodes; i++) {
        tree->by_path[tree->nodes[i].name] = &tree->nodes[i];
        const CgroupNode *above = i > 0 ? &tree->nodes[i - 1] : NULL;
        while (above && above->depth >= tree->nodes[i].depth)
            above = above->parent;
        tree->nodes[i].parent = above;
    }
}

/* The first `n_sorted` are in order already. Pointers are sorted, which moves far fewer bytes. */
static int arrange(CgroupTree *tree, size_t n_sorted) {
    size_t n = tree->n_nodes;
    free(tree->by_path);
    const CgroupNode **order = tree->by_path = calloc(n + 1, sizeof *tree->by_path);
    CgroupNode *nodes = reallocarray(NULL, n + 1, sizeof *nodes);
    if (!order || !nodes) {
        free(nodes);
        return -ENOMEM;
    }
    for (size_t i = n_sorted; i < n; i++)
        order[i] = &tree->nodes[i];
    qsort(order + n_sorted, n - n_sorted, sizeof *order, compare_nodes);
    for (size_t i = 0, old = 0, new = n_sorted; i < n; i++) {
        const CgroupNode *next_old = &tree->nodes[old];
        bool old_is_first = new == n || (old < n_sorted && compare_nodes(&next_old, &order[new]) < 0);
        nodes[i] = old_is_first ? tree->nodes[old++] : *order[new ++];
    }
    free(tree->nodes);
    tree->nodes = nodes;
    tree->capacity = n + 1;
    tree->by_path[NAME_EMPTY] = NULL;
    link_nodes(tree);
    return 0;
}

int cgroup_tree_build(CgroupTree *tree, const Epoch *const *epochs, size_t n_epochs, SectionMask sections) {
    for (size_t i = 0; i < MIN(n_epochs, (size_t)CGROUP_TREE_EPOCH_LIMIT); i++) {
        if (add_owners(tree, epochs[i], sections) < 0)
            return -ENOMEM;
        describe_nodes(tree, epochs[i], i, sections);
    }
    return arrange(tree, 0);
}

int cgroup_tree_update(CgroupTree *tree, const Epoch *epoch, SectionMask sections) {
    if (tree->generation != epoch->names.generation || !tree->generation)
        cgroup_tree_clear(tree);
    size_t n_sorted = tree->n_nodes;
    int r = add_owners(tree, epoch, sections);
    bool has_changed = tree->n_nodes > n_sorted || !tree->by_path;
    if (r < 0 || (has_changed && arrange(tree, n_sorted) < 0)) {
        cgroup_tree_clear(tree);
        return -ENOMEM;
    }
    for (CgroupNode *node = tree->nodes; node < tree->nodes + tree->n_nodes; node++)
        *node = (CgroupNode){node->path, node->parent, node->depth, node->name, node->length, node->is_pool, "", ""};
    describe_nodes(tree, epoch, 0, sections);
    return has_changed;
}

const CgroupNode *cgroup_tree_find(const CgroupTree *tree, const char *path) {
    Name name;
    return path && tree->by_path && names_find(&tree->paths, path, &name) ? tree->by_path[name] : NULL;
}

const CgroupNode *cgroup_tree_find_name(const CgroupTree *tree, const Epoch *epoch, Name name) {
    Name known = name != NAME_EMPTY && name < tree->in_tree.n ? tree->in_tree.items[name] : NAME_EMPTY;
    return known ? tree->by_path[known] : cgroup_tree_find(tree, epoch_text(epoch, name));
}

static const CgroupNode *find_prefix(const CgroupTree *tree, const char *path, size_t length) {
    char prefix[NAME_LENGTH_LIMIT + 1];
    if (length >= sizeof prefix)
        return NULL;
    *(char *)mempcpy(prefix, path, length) = '\0';
    return cgroup_tree_find(tree, length > 0 ? prefix : "/");
}

static const CgroupNode *find_nearest(const CgroupTree *tree, const char *path, const char *end) {
    const CgroupNode *node = find_prefix(tree, path, (size_t)(end - path));
    if (node)
        return node;
    for (const char *slash = path; slash && slash < end; slash = strchr(slash + 1, '/')) {
        const CgroupNode *below = find_prefix(tree, path, (size_t)(slash - path));
        if (!below)
            break;
        node = below;
    }
    return node;
}

CgroupPlace cgroup_tree_place(const CgroupTree *tree, const char *path) {
    if (*path != '/')
        return (CgroupPlace){NULL, ""};
    const char *end = strstr(path, "//") ?: path + strlen(path);
    const CgroupNode *node = find_nearest(tree, path, end);
    const char *workload = node ? text_after(end, CGROUP_POOL ":") : NULL;
    return (CgroupPlace){node, workload ?: cgroup_whole_workload(node)};
}

const CgroupNode *cgroup_tree_named(const CgroupTree *tree, const char *path) {
    return cgroup_is_pool(path) ? cgroup_tree_place(tree, path).node : cgroup_tree_find(tree, path);
}

const char *cgroup_whole_workload(const CgroupNode *node) {
    while (node && !*node->workload)
        node = node->parent;
    for (; node && node->parent && *node->parent->workload; node = node->parent)
        if (!cgroup_path_within(node->workload, node->parent->workload))
            break;
    return node ? node->workload : "";
}

const CgroupNode *cgroup_common_ancestor(const CgroupNode *a, const CgroupNode *b) {
    while (a && b && a != b) {
        if (a->depth >= b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a == b ? a : NULL;
}

const CgroupNode *cgroup_tree_owner(const CgroupTree *tree, const char *path) {
    const CgroupNode *node = cgroup_tree_find(tree, path);
    if (node)
        return node;
    /* A pool sorts first among its siblings. */
    for (node = cgroup_tree_place(tree, path).node; node; node = node->parent)
        if (node + 1 < tree->nodes + tree->n_nodes && node[1].parent == node && node[1].is_pool)
            return node + 1;
    return cgroup_tree_find(tree, CGROUP_OTHER);
}

bool roll_up_next(RollUp *up) {
    const Table *table = &up->epoch->tables[up->section];
    up->node = up->node ? up->node->parent : NULL;
    up->is_own = !up->node;
    for (; !up->node && up->next_row < table->n_rows; up->next_row++) {
        up->keys = table_keys(table, up->next_row);
        up->values = table_values(table, up->next_row);
        up->node = cgroup_tree_owner(up->tree, epoch_text(up->epoch, up->keys[owner_key(table->schema)]));
    }
    return up->node;
}

int roll_up_table(const CgroupTree *tree, const Epoch *epoch, Section section, Table *ret) {
    const Schema *schema = section_schema(section);
    *ret = (Table){.schema = schema};
    for (RollUp up = {tree, epoch, section}; roll_up_next(&up);) {
        uint32_t keys[TABLE_KEY_LIMIT];
        memcpy(keys, up.keys, schema->n_keys * sizeof *keys);
        keys[owner_key(schema)] = cgroup_number(tree, up.node);
        if (table_merge_row(ret, keys, up.values) < 0)
            return -ENOMEM;
    }
    return 0;
}
