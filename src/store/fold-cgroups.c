#include "store/fold-cgroups.h"

#include <string.h>

#include "base/array.h"
#include "model/cgroup-tree.h"
#include "model/section-blame.h"

typedef struct Folder {
    Epoch *epoch;
    bool (*keeps)(const char *path, const void *context);
    const void *context;
    const CgroupTree *tree; /* tells the workloads of culprits; NULL to forget them */
    /* By the epoch's names; NAME_EMPTY until one is needed. */
    Name *new_names;
    Name *new_culprits;
} Folder;

static int choose_new_name(const Folder *folder, Name name, bool by_workload, Name *ret) {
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
    *kept_end = '\0';
    Names *names = &folder->epoch->names;
    int r = cgroup_pool_add(names, prefix, by_workload ? cgroup_tree_place(folder->tree, path).workload : "", ret);
    return r == -ENAMETOOLONG ? names_add(names, CGROUP_OTHER, ret) : r;
}

static int fold_section(const Folder *folder, Section section) {
    Table *table = &folder->epoch->tables[section];
    const Schema *schema = table->schema;
    CLEANUP(table_clear) Table former = {.schema = schema};
    CLEANUP(row_copier_clear) RowCopier copier = {table};
    table_swap_rows(table, &former);
    for (size_t row = 0; row < former.n_rows; row++) {
        uint32_t keys[TABLE_KEY_LIMIT] = {0};
        bool folded = false;
        for (size_t column = 0; column < schema->n_keys; column++) {
            uint32_t key = keys[column] = table_keys(&former, row)[column];
            if (schema->keys[column].kind != KEY_CGROUP)
                continue;
            bool by_workload = folder->tree && section == SECTION_BLAME && column == BLAME_KEY_CULPRIT &&
                               keys[BLAME_KEY_KIND] == BLAME_HELD;
            Name *new_name = &(by_workload ? folder->new_culprits : folder->new_names)[key];
            if (!*new_name && choose_new_name(folder, key, by_workload, new_name) < 0)
                return -ENOMEM;
            keys[column] = *new_name;
            folded |= keys[column] != key;
        }
        /* Labels, limits and what a limit would have done do not add up. */
        if (!(folded && (section == SECTION_CGROUP_INFO || section == SECTION_DEMAND)) &&
            row_copier_merge(&copier, keys, table_values(&former, row)) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int fold_sections(Folder folder) {
    size_t n_names = names_count(&folder.epoch->names);
    AUTO_FREE Name *new_names = calloc(2 * n_names, sizeof *new_names);
    if (!new_names)
        return -ENOMEM;
    folder.new_names = new_names;
    folder.new_culprits = new_names + n_names;
    int r = 0;
    for (Section section = 0; r >= 0 && section < N_SECTIONS; section++)
        r = fold_section(&folder, section);
    return r;
}

int fold_cgroups_except(Epoch *epoch, bool (*keeps)(const char *path, const void *context), const void *context) {
    return fold_sections((Folder){epoch, keeps, context});
}

/* On a crowded host waiting dwarfs running, so each of these counts as a share of the host's. */
typedef enum Measure {
    MEASURE_RAN,
    MEASURE_WAITED,
    MEASURE_BLAMED,
    N_MEASURES,
} Measure;

typedef struct Ranked {
    const CgroupNode *node;
    uint64_t ns[N_MEASURES]; /* of its subtree */
    double weight;
    bool is_favoured;
    bool has_tasks;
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

static int add_measure(const Epoch *epoch, const CgroupTree *tree, Measure measure, Ranked *ranked) {
    static const struct {
        Section section;
        size_t key, value;
    } sources[N_MEASURES] = {
        [MEASURE_RAN] = {SECTION_CGROUPS, 0, USAGE_CPU_TIME_NS},
        [MEASURE_WAITED] = {SECTION_CGROUPS, 0, USAGE_RUN_DELAY_NS},
        [MEASURE_BLAMED] = {SECTION_BLAME, BLAME_KEY_CULPRIT, BLAME_NS},
    };
    AUTO_FREE uint64_t *by_name = calloc(names_count(&epoch->names), sizeof *by_name);
    if (!by_name)
        return -ENOMEM;
    const Table *table = &epoch->tables[sources[measure].section];
    for (size_t row = 0; row < table->n_rows; row++)
        sum_add(&by_name[table_keys(table, row)[sources[measure].key]],
                table_values(table, row)[sources[measure].value]);

    double total_ns = 1;
    for (Name name = 1; name < names_count(&epoch->names); name++) {
        const CgroupNode *node = by_name[name] ? cgroup_tree_place(tree, epoch_text(epoch, name)).node : NULL;
        total_ns += (double)by_name[name];
        for (; node; node = node->parent)
            sum_add(&ranked[cgroup_number(tree, node)].ns[measure], by_name[name]);
    }
    for (size_t i = 0; i < tree->n_nodes; i++)
        ranked[i].weight += (double)ranked[i].ns[measure] / total_ns;
    return 0;
}

/* Takes them heaviest first. A pod's cgroup, or any other that only holds others, does not use up its container's
 * place. */
static int choose_kept(const Ranked *ranked, size_t n_ranked, size_t limit, Names *kept) {
    size_t n_with_tasks = 0;
    for (const Ranked *next = ranked; next < ranked + n_ranked; next++) {
        size_t room = limit + (next->is_favoured ? limit / 4 : 0);
        if (n_with_tasks >= room || kept->n_texts >= MIN(2 * room, (size_t)WINDOW_CGROUP_LIMIT) ||
            next->node->depth == 0 || !cgroup_is_real(next->node->path))
            continue;
        if (names_add(kept, next->node->path, &(Name){0}) < 0)
            return -ENOMEM;
        n_with_tasks += next->has_tasks;
    }
    return 0;
}

int fold_cgroups_favouring(Epoch *epoch, size_t limit, bool (*favours)(const char *path, const void *context),
                           const void *context) {
    if (names_count(&epoch->names) <= limit)
        return 0;
    CLEANUP(cgroup_tree_clear) CgroupTree tree = {0};
    int r = cgroup_tree_build(&tree, &(const Epoch *){epoch}, 1, ALL_SECTIONS);
    if (r < 0 || tree.n_nodes <= limit + 1)
        return r;
    AUTO_FREE Ranked *ranked = calloc(tree.n_nodes, sizeof *ranked);
    for (Measure measure = 0; measure < N_MEASURES; measure++)
        if (!ranked || add_measure(epoch, &tree, measure, ranked) < 0)
            return -ENOMEM;
    for (size_t i = tree.n_nodes; i-- > 0;) {
        const CgroupNode *node = ranked[i].node = &tree.nodes[i];
        Name name;
        ranked[i].has_tasks =
            names_find(&epoch->names, node->path, &name) && table_find(&epoch->tables[SECTION_CGROUPS], KEYS(name));
        ranked[i].is_favoured |= favours && favours(node->path, context);
        if (node->parent)
            ranked[cgroup_number(&tree, node->parent)].is_favoured |= ranked[i].is_favoured;
    }
    ARRAY_SORT(ranked, tree.n_nodes, compare_ranked);

    CLEANUP(names_clear) Names kept = {0};
    if (choose_kept(ranked, tree.n_nodes, limit, &kept) < 0)
        return -ENOMEM;
    return fold_sections((Folder){epoch, is_among, &kept, &tree});
}

int fold_cgroups(Epoch *epoch, size_t limit) {
    return fold_cgroups_favouring(epoch, limit, NULL, NULL);
}
