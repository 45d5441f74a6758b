#include "store/fold-cgroups.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/section-cgroups.h"

typedef struct Node {
    Name path; /* in the tree's names */
    Name parent;
    uint64_t weight; /* with descendants */
    size_t length;
    bool kept;
} Node;

/* Every cgroup that the epoch names, and their ancestors. nodes[path] is a path's node, and nodes[0] the root. */
typedef struct Tree {
    Names paths;
    Node *nodes;
    size_t capacity;
    Name *node_of;  /* by the epoch's names */
    Name *new_name; /* likewise; NAME_EMPTY for one that stays */
} Tree;

static void tree_clear(Tree *tree) {
    names_clear(&tree->paths);
    free(tree->nodes);
    free(tree->node_of);
    free(tree->new_name);
}

static int add_path(Tree *tree, const char *path, Name *ret) {
    AUTO_FREE char *rest = strdup(path);
    if (!rest)
        return -ENOMEM;
    for (Name child = NAME_EMPTY;;) {
        size_t n_known = names_count(&tree->paths);
        Name name;
        if (ARRAY_RESERVE(tree->nodes, tree->capacity, n_known + 1) < 0 || names_add(&tree->paths, rest, &name) < 0)
            return -ENOMEM;
        *(child ? &tree->nodes[child].parent : ret) = name;
        if (name < n_known)
            return 0;
        tree->nodes[name] = (Node){.path = name, .length = strlen(rest)};
        child = name;
        *strrchr(rest, '/') = '\0';
    }
}

static int add_column(Tree *tree, const Epoch *epoch, const Table *table, size_t column) {
    for (size_t row = 0; row < table->n_rows; row++) {
        Name name = table_keys(table, row)[column];
        const char *path = epoch_text(epoch, name);
        if (!tree->node_of[name] && path[0] == '/' && path[1] && add_path(tree, path, &tree->node_of[name]) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int build_tree(Tree *tree, const Epoch *epoch) {
    for (Section section = 0; section < N_SECTIONS; section++) {
        const Table *table = &epoch->tables[section];
        for (size_t column = 0; column < table->schema->n_keys; column++)
            if (table->schema->keys[column].kind == KEY_CGROUP && add_column(tree, epoch, table, column) < 0)
                return -ENOMEM;
    }
    const Table *cgroups = &epoch->tables[SECTION_CGROUPS];
    for (size_t row = 0; row < cgroups->n_rows; row++) {
        const uint64_t *usage = table_values(cgroups, row);
        uint64_t weight = value_merge(MERGE_SUM, usage[USAGE_CPU_TIME_NS], usage[USAGE_RUN_DELAY_NS]);
        for (Name node = tree->node_of[*table_keys(cgroups, row)]; node; node = tree->nodes[node].parent)
            tree->nodes[node].weight = value_merge(MERGE_SUM, tree->nodes[node].weight, weight);
    }
    return 0;
}

/* A cgroup comes before its descendants, so whatever is kept has its ancestors kept too. */
static int compare_nodes(const void *left, const void *right) {
    const Node *a = left;
    const Node *b = right;
    if (a->weight != b->weight)
        return COMPARE(b->weight, a->weight);
    return a->length != b->length ? COMPARE(a->length, b->length) : COMPARE(a->path, b->path);
}

static int choose_kept(Tree *tree, size_t limit) {
    size_t n_nodes = tree->paths.n_texts;
    AUTO_FREE Node *ranked = calloc(n_nodes, sizeof *ranked);
    if (!ranked)
        return -ENOMEM;
    memcpy(ranked, tree->nodes + 1, n_nodes * sizeof *ranked);
    ARRAY_SORT(ranked, n_nodes, compare_nodes);
    for (size_t i = 0; i < limit; i++)
        tree->nodes[ranked[i].path].kept = true;
    return 0;
}

static int choose_new_names(Tree *tree, Epoch *epoch, size_t n_names) {
    for (Name name = 1; name < n_names; name++) {
        Name node = tree->node_of[name];
        if (!node || tree->nodes[node].kept)
            continue;
        while (node && !tree->nodes[node].kept)
            node = tree->nodes[node].parent;
        AUTO_FREE char *other = text_format("%s/" CGROUP_OTHER, names_text(&tree->paths, node));
        if (!other || names_add(&epoch->names, other, &tree->new_name[name]) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int fold_section(const Tree *tree, Epoch *epoch, Section section) {
    Table *table = &epoch->tables[section];
    const Schema *schema = table->schema;
    CLEANUP(table_clear) Table former = {.schema = schema};
    table_swap_rows(table, &former);
    for (size_t row = 0; row < former.n_rows; row++) {
        uint32_t keys[TABLE_KEY_LIMIT] = {0};
        bool folded = false;
        for (size_t column = 0; column < schema->n_keys; column++) {
            uint32_t key = table_keys(&former, row)[column];
            Name new_name = schema->keys[column].kind == KEY_CGROUP ? tree->new_name[key] : NAME_EMPTY;
            keys[column] = new_name ? new_name : key;
            folded |= new_name != NAME_EMPTY;
        }
        /* Labels and limits do not add up. */
        if (!(folded && section == SECTION_CGROUP_INFO) && table_merge_row(table, keys, table_values(&former, row)) < 0)
            return -ENOMEM;
    }
    return 0;
}

int fold_cgroups(Epoch *epoch, size_t limit) {
    size_t n_names = names_count(&epoch->names);
    if (n_names <= limit)
        return 0;
    CLEANUP(tree_clear)
    Tree tree = {.node_of = calloc(n_names, sizeof(Name)), .new_name = calloc(n_names, sizeof(Name))};
    if (!tree.node_of || !tree.new_name || build_tree(&tree, epoch) < 0)
        return -ENOMEM;
    if (!tree.nodes || tree.paths.n_texts <= limit)
        return 0;
    if (choose_kept(&tree, limit) < 0 || choose_new_names(&tree, epoch, n_names) < 0)
        return -ENOMEM;
    for (Section section = 0; section < N_SECTIONS; section++)
        if (fold_section(&tree, epoch, section) < 0)
            return -ENOMEM;
    return 0;
}
