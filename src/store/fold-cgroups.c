#include "store/fold-cgroups.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/cgroup-tree.h"

typedef struct Folder {
    Epoch *epoch;
    bool (*keeps)(const char *path, const void *context);
    const void *context;
    Name *new_names; /* by the epoch's names; NAME_EMPTY until one is needed */
} Folder;

static int choose_new_name(const Folder *folder, Name name, Name *ret) {
    const char *path = epoch_text(folder->epoch, name);
    *ret = name;
    if (path[0] != '/' || !path[1] || folder->keeps(path, folder->context))
        return 0;
    AUTO_FREE char *prefix = strdup(path);
    if (!prefix)
        return -ENOMEM;
    char *kept_end = prefix;
    for (char *slash; (slash = strchr(kept_end + 1, '/')) && slash > kept_end + 1; kept_end = slash) {
        *slash = '\0';
        if (!folder->keeps(prefix, folder->context))
            break;
        *slash = '/';
    }
    AUTO_FREE char *pool = text_format("%.*s" CGROUP_POOL, (int)(kept_end - prefix), path);
    return !pool || names_add(&folder->epoch->names, pool, ret) < 0 ? -ENOMEM : 0;
}

static int fold_section(const Folder *folder, Section section) {
    Table *table = &folder->epoch->tables[section];
    const Schema *schema = table->schema;
    CLEANUP(table_clear) Table former = {.schema = schema};
    table_swap_rows(table, &former);
    for (size_t row = 0; row < former.n_rows; row++) {
        uint32_t keys[TABLE_KEY_LIMIT] = {0};
        bool folded = false;
        for (size_t column = 0; column < schema->n_keys; column++) {
            uint32_t key = keys[column] = table_keys(&former, row)[column];
            if (schema->keys[column].kind != KEY_CGROUP)
                continue;
            if (!folder->new_names[key] && choose_new_name(folder, key, &folder->new_names[key]) < 0)
                return -ENOMEM;
            keys[column] = folder->new_names[key];
            folded |= keys[column] != key;
        }
        /* Labels and limits do not add up. */
        if (!(folded && section == SECTION_CGROUP_INFO) && table_merge_row(table, keys, table_values(&former, row)) < 0)
            return -ENOMEM;
    }
    return 0;
}

int fold_cgroups_except(Epoch *epoch, bool (*keeps)(const char *path, const void *context), const void *context) {
    AUTO_FREE Name *new_names = calloc(names_count(&epoch->names), sizeof *new_names);
    int r = new_names ? 0 : -ENOMEM;
    for (Section section = 0; r >= 0 && section < N_SECTIONS; section++)
        r = fold_section(&(Folder){epoch, keeps, context, new_names}, section);
    return r;
}

typedef struct Ranked {
    const CgroupNode *node;
    uint64_t weight;
} Ranked;

/* A cgroup comes before its descendants, so whatever is kept has its ancestors kept too. */
static int compare_ranked(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    if (a->weight != b->weight)
        return COMPARE(b->weight, a->weight);
    return a->node->depth != b->node->depth ? COMPARE(a->node->depth, b->node->depth) : COMPARE(a->node, b->node);
}

static bool is_among(const char *path, const void *names) {
    return names_find(names, path, &(Name){0});
}

int fold_cgroups(Epoch *epoch, size_t limit) {
    if (names_count(&epoch->names) <= limit)
        return 0;
    CLEANUP(cgroup_tree_clear) CgroupTree tree = {0};
    int r = cgroup_tree_build(&tree, &(const Epoch *){epoch}, 1, ALL_SECTIONS);
    if (r < 0 || tree.n_nodes <= limit + 1)
        return r;
    AUTO_FREE Ranked *ranked = calloc(tree.n_nodes, sizeof *ranked);
    if (!ranked)
        return -ENOMEM;
    for (size_t i = 0; i < tree.n_nodes; i++)
        ranked[i].node = &tree.nodes[i];
    for (RollUp up = {&tree, epoch, SECTION_CGROUPS}; roll_up_next(&up);) {
        uint64_t *weight = &ranked[cgroup_number(&tree, up.node)].weight;
        sum_add(weight, up.values[USAGE_CPU_TIME_NS]);
        sum_add(weight, up.values[USAGE_RUN_DELAY_NS]);
    }
    ARRAY_SORT(ranked, tree.n_nodes, compare_ranked);

    CLEANUP(names_clear) Names kept = {0};
    for (size_t i = 0; i < tree.n_nodes && kept.n_texts < limit; i++)
        if (ranked[i].node->depth > 0 && names_add(&kept, ranked[i].node->path, &(Name){0}) < 0)
            return -ENOMEM;
    return fold_cgroups_except(epoch, is_among, &kept);
}
