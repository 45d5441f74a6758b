#include "analysis/cgroup-select.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

typedef struct Pattern {
    char *name; /* printable, as typed */
    char *path; /* the same, read as a path from the root */
    char *unit; /* the same, read as a service's name without its suffix */
    bool is_glob;
} Pattern;

void cgroup_selection_clear(CgroupSelection *selection) {
    cgroup_tree_clear(&selection->tree);
    free((void *)selection->named.paths);
    free((void *)selection->followed.paths);
    free(selection->by_workload);
    free(selection->workloads);
    free(selection->latest);
    *selection = (CgroupSelection){0};
}

static void pattern_clear(Pattern *pattern) {
    free(pattern->name);
    free(pattern->path);
    free(pattern->unit);
}

static int pattern_init(Pattern *pattern, const char *typed) {
    /* What is printable already may have been copied from our own output, escapes and all. */
    size_t length = strlen(typed);
    pattern->name = text_is_printable(typed, length) ? strdup(typed) : text_escape(typed, length);
    if (!pattern->name)
        return -ENOMEM;
    for (length = strlen(pattern->name); length > 1 && pattern->name[length - 1] == '/';)
        pattern->name[--length] = '\0';

    /* The last is how /proc/PID/cgroup begins its line. */
    static const char *const prefixes[] = {"/sys/fs/cgroup/unified", "/sys/fs/cgroup", "0::"};
    const char *path = pattern->name;
    for (size_t i = 0; i < N_ELEMENTS(prefixes) && path == pattern->name; i++)
        if (cgroup_path_within(path, prefixes[i]))
            path += strlen(prefixes[i]);

    pattern->path = text_format("/%s", path + (*path == '/'));
    pattern->unit = text_format("%s.service", pattern->name);
    pattern->is_glob = strpbrk(pattern->name, "*?[") != NULL;
    return pattern->path && pattern->unit ? 0 : -ENOMEM;
}

static bool text_matches(const Pattern *pattern, const char *wanted, const char *text) {
    return strcmp(wanted, text) == 0 || (pattern->is_glob && fnmatch(wanted, text, FNM_NOESCAPE) == 0);
}

static bool path_matches(const Pattern *pattern, const char *path) {
    const char *leaf = cgroup_leaf(path);
    /* A leading star and slash stand for any parent, the root too. */
    return text_matches(pattern, pattern->path, path) ||
           (text_after(pattern->name, "*/") && text_matches(pattern, pattern->name, path)) ||
           (*leaf && (text_matches(pattern, pattern->name, leaf) || strcmp(pattern->unit, leaf) == 0));
}

/* Marks the nodes that it names. A cgroup answers to every label that it had. */
static int mark_matches(const CgroupTree *tree, const Epoch *const *epochs, size_t n_epochs, const char *typed,
                        bool *named, Error *error) {
    CLEANUP(pattern_clear) Pattern pattern = {0};
    if (pattern_init(&pattern, typed) < 0)
        return error_no_memory(error);
    bool found = false;
    for (size_t i = 0; *typed && i < tree->n_nodes; i++)
        if (path_matches(&pattern, tree->nodes[i].path))
            found = named[i] = true;
    for (const Epoch *const *epoch = epochs; epoch < epochs + n_epochs; epoch++) {
        const Table *info = &(*epoch)->tables[SECTION_CGROUP_INFO];
        for (size_t row = 0; row < info->n_rows; row++) {
            const uint32_t *keys = table_keys(info, row);
            const char *label = epoch_text(*epoch, keys[CGROUP_INFO_KEY_LABEL]);
            const CgroupNode *node = cgroup_tree_find(tree, epoch_text(*epoch, keys[CGROUP_INFO_KEY_CGROUP]));
            if (node && *label && text_matches(&pattern, pattern.name, label))
                found = named[cgroup_number(tree, node)] = true;
        }
    }
    return found
               ? 0
               : error_set(error, ENOENT,
                           "no cgroup that ran in this window matches '%s'; `perfcmpctl cgroups` lists those that did",
                           typed);
}

bool *cgroup_tree_match(const CgroupTree *tree, const Epoch *epoch, const char *pattern) {
    AUTO_FREE bool *named = calloc(tree->n_nodes + 1, sizeof *named);
    return !named || mark_matches(tree, &epoch, 1, pattern, named, NULL) == -ENOMEM ? NULL : TAKE_PTR(named);
}

static int compare_by_workload(const void *left, const void *right) {
    const CgroupNode *a = *(const CgroupNode *const *)left, *b = *(const CgroupNode *const *)right;
    return strcmp(cgroup_key(a), cgroup_key(b)) ?: strcmp(a->path, b->path);
}

static bool came_or_went(const CgroupSelection *selection, const CgroupNode *node) {
    return (size_t)__builtin_popcountll(node->epochs) < selection->n_epochs;
}

/* Returns a mark for each node, none of them set; NULL without memory. */
static bool *join_windows(CgroupSelection *selection, const Epoch *const *epochs, size_t n_epochs) {
    const CgroupTree *tree = &selection->tree;
    selection->n_epochs = n_epochs;
    if (cgroup_tree_build(&selection->tree, epochs, n_epochs, ALL_SECTIONS) < 0)
        return NULL;
    AUTO_FREE const CgroupNode **nodes = calloc(tree->n_nodes + 1, sizeof *nodes);
    selection->by_workload = calloc(tree->n_nodes + 1, sizeof *selection->by_workload);
    selection->workloads = calloc(tree->n_nodes + 1, sizeof *selection->workloads);
    selection->latest = calloc(tree->n_nodes + 1, sizeof *selection->latest);
    if (!nodes || !selection->by_workload || !selection->workloads || !selection->latest)
        return NULL;
    for (size_t i = 0; i < tree->n_nodes; i++)
        nodes[i] = &tree->nodes[i];
    qsort(nodes, tree->n_nodes, sizeof *nodes, compare_by_workload);

    for (size_t first = 0, end = 0; first < tree->n_nodes; first = end) {
        const CgroupNode *latest = nodes[first];
        bool moved = false;
        for (; end < tree->n_nodes && strcmp(cgroup_key(nodes[first]), cgroup_key(nodes[end])) == 0; end++) {
            selection->by_workload[end] = nodes[end]->path;
            latest = nodes[end]->epochs > latest->epochs ? nodes[end] : latest;
            moved |= came_or_went(selection, nodes[end]);
        }
        for (size_t i = first; i < end; i++) {
            selection->workloads[cgroup_number(tree, nodes[i])] =
                (CgroupSet){selection->by_workload + first, end - first};
            selection->latest[cgroup_number(tree, nodes[i])] = moved ? latest : nodes[i];
        }
    }
    return calloc(tree->n_nodes + 1, sizeof(bool));
}

CgroupSet cgroup_workload_if_moved(const CgroupSelection *selection, const char *path) {
    const CgroupNode *node = cgroup_tree_find(&selection->tree, path);
    return came_or_went(selection, node) ? cgroup_workload(selection, path) : cgroup_alone(node);
}

static int gather_marked(const CgroupTree *tree, const bool *marked, CgroupSet *ret) {
    const char **paths = calloc(tree->n_nodes + 1, sizeof *paths);
    if (!paths)
        return -ENOMEM;
    *ret = (CgroupSet){paths};
    for (size_t i = 0; i < tree->n_nodes; i++)
        if (marked[i])
            paths[ret->n_paths++] = tree->nodes[i].path;
    paths_sort(paths, ret->n_paths);
    return 0;
}

static int follow_marked(CgroupSelection *selection, bool *marked, bool only_moved, Error *error) {
    const CgroupTree *tree = &selection->tree;
    if (gather_marked(tree, marked, &selection->named) < 0)
        return error_no_memory(error);
    /* Each workload is looked at once, from its first cgroup. */
    for (size_t i = 0; selection->n_epochs > 1 && i < tree->n_nodes; i++) {
        CgroupSet workload = selection->workloads[i];
        bool follows = false;
        for (size_t k = 0; workload.paths[0] == tree->nodes[i].path && k < workload.n_paths; k++) {
            const CgroupNode *node = cgroup_tree_find(tree, workload.paths[k]);
            follows |= marked[cgroup_number(tree, node)] && (!only_moved || came_or_went(selection, node));
        }
        for (size_t k = 0; follows && k < workload.n_paths; k++) {
            const CgroupNode *node = cgroup_tree_find(tree, workload.paths[k]);
            selection->has_replicas |= !marked[cgroup_number(tree, node)] && node->epochs >> (selection->n_epochs - 1);
            marked[cgroup_number(tree, node)] = true;
        }
    }
    return gather_marked(tree, marked, &selection->followed) < 0 ? error_no_memory(error) : 0;
}

int cgroup_select(CgroupSelection *selection, const Epoch *const *epochs, size_t n_epochs, const char *const *patterns,
                  Error *error) {
    AUTO_FREE bool *marked = join_windows(selection, epochs, n_epochs);
    int r = marked ? 0 : error_no_memory(error);
    for (; r >= 0 && patterns && *patterns; patterns++)
        r = mark_matches(&selection->tree, epochs, n_epochs, *patterns, marked, error);
    return r < 0 ? r : follow_marked(selection, marked, false, error);
}

int cgroup_follow(CgroupSelection *selection, const Epoch *const *epochs, size_t n_epochs, CgroupSet named,
                  Error *error) {
    AUTO_FREE bool *marked = join_windows(selection, epochs, n_epochs);
    if (!marked)
        return error_no_memory(error);
    for (size_t i = 0; i < selection->tree.n_nodes; i++)
        marked[i] = cgroup_set_find(named, selection->tree.nodes[i].path);
    return follow_marked(selection, marked, true, error);
}
