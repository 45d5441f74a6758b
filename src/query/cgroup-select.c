#include "query/cgroup-select.h"

#include <fnmatch.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "query/cgroup-tree.h"

typedef struct Pattern {
    char *name; /* inert, as typed */
    char *path; /* the same, read as a path from the root */
    char *unit; /* the same, read as a service's name without its suffix */
    bool is_glob;
} Pattern;

void cgroup_selection_clear(CgroupSelection *selection) {
    for (size_t i = 0; i < selection->n_paths; i++)
        free(selection->paths[i]);
    free(selection->paths);
    *selection = (CgroupSelection){0};
}

static void pattern_clear(Pattern *pattern) {
    free(pattern->name);
    free(pattern->path);
    free(pattern->unit);
}

static int pattern_init(Pattern *pattern, const char *typed) {
    /* What is inert already may have been copied from our own output, escapes and all. */
    size_t length = strlen(typed);
    pattern->name = text_is_inert(typed, length) ? strdup(typed) : text_escape(typed, length);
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
    const char *slash = strrchr(path, '/');
    const char *leaf = slash ? slash + 1 : path;
    return text_matches(pattern, pattern->path, path) ||
           (*leaf && (text_matches(pattern, pattern->name, leaf) || strcmp(pattern->unit, leaf) == 0));
}

static int select_path(CgroupSelection *selection, const char *path) {
    if (ARRAY_RESERVE(selection->paths, selection->capacity, selection->n_paths + 1) < 0)
        return -ENOMEM;
    selection->paths[selection->n_paths] = strdup(path);
    return selection->paths[selection->n_paths] ? (selection->n_paths++, 0) : -ENOMEM;
}

static int add_with_ancestors(Names *paths, const char *path) {
    Name name;
    if (names_find(paths, path, &name))
        return 0;
    AUTO_FREE char *prefix = strdup(path);
    if (!prefix || names_add(paths, path, &name) < 0 || (*path == '/' && names_add(paths, "/", &name) < 0))
        return -ENOMEM;

    char *slash = prefix;
    for (unsigned depth = 1; depth < CGROUP_DEPTH_LIMIT && (slash = strchr(slash + 1, '/')); depth++) {
        *slash = '\0';
        if (names_add(paths, prefix, &name) < 0)
            return -ENOMEM;
        *slash = '/';
    }
    return 0;
}

static int list_paths(const Epoch *epoch, Names *paths) {
    for (Section section = 0; section < N_SECTIONS; section++) {
        const Table *table = &epoch->tables[section];
        for (size_t key = 0; key < table->schema->n_keys; key++) {
            const char *column = table->schema->keys[key].name;
            bool names_cgroups = strcmp(column, "cgroup") == 0 || strcmp(column, "victim") == 0;
            for (size_t row = 0; names_cgroups && row < table->n_rows; row++)
                if (add_with_ancestors(paths, epoch_text(epoch, table_keys(table, row)[key])) < 0)
                    return -ENOMEM;
        }
    }
    return 0;
}

static int select_by_label(CgroupSelection *selection, const Epoch *epoch, const Pattern *pattern) {
    const Table *info = &epoch->tables[SECTION_CGROUP_INFO];
    for (size_t row = 0; row < info->n_rows; row++) {
        const uint32_t *keys = table_keys(info, row);
        const char *label = epoch_text(epoch, keys[CGROUP_INFO_KEY_LABEL]);
        if (*label && text_matches(pattern, pattern->name, label) &&
            select_path(selection, epoch_text(epoch, keys[CGROUP_INFO_KEY_CGROUP])) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Appends, unsorted. */
static int select_matches(CgroupSelection *selection, const Epoch *epoch, const char *typed) {
    CLEANUP(pattern_clear) Pattern pattern = {0};
    CLEANUP(names_clear) Names paths = {0};
    if (!epoch || !*typed)
        return 0;
    if (pattern_init(&pattern, typed) < 0 || list_paths(epoch, &paths) < 0)
        return -ENOMEM;

    for (Name name = 1; name < names_count(&paths); name++)
        if (path_matches(&pattern, names_text(&paths, name)) && select_path(selection, names_text(&paths, name)) < 0)
            return -ENOMEM;
    return select_by_label(selection, epoch, &pattern);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void paths_sort(const char **paths, size_t n_paths) {
    ARRAY_SORT(paths, n_paths, compare_paths);
}

static void sort_unique(CgroupSelection *selection) {
    ARRAY_SORT(selection->paths, selection->n_paths, compare_paths);
    size_t n_kept = 0;
    for (size_t i = 0; i < selection->n_paths; i++)
        if (n_kept > 0 && strcmp(selection->paths[n_kept - 1], selection->paths[i]) == 0)
            free(selection->paths[i]);
        else
            selection->paths[n_kept++] = selection->paths[i];
    selection->n_paths = n_kept;
}

int cgroup_selection_add(CgroupSelection *selection, const Epoch *epoch, const char *const *patterns, Error *error) {
    for (; *patterns; patterns++)
        if (select_matches(selection, epoch, *patterns) < 0)
            return error_no_memory(error);
    sort_unique(selection);
    return 0;
}

int cgroup_select(CgroupSelection *selection, const Epoch *epoch, const Epoch *other, const char *const *patterns,
                  Error *error) {
    for (; *patterns; patterns++) {
        size_t n_before = selection->n_paths;
        if (select_matches(selection, epoch, *patterns) < 0 || select_matches(selection, other, *patterns) < 0)
            return error_no_memory(error);
        if (selection->n_paths == n_before)
            return error_set(
                error, ENOENT,
                "no cgroup that ran in this window matches '%s'; `perfcmpctl cgroups` lists those that did", *patterns);
    }
    sort_unique(selection);
    return 0;
}

static int list_workloads(const CgroupSelection *selection, const Epoch *epoch, Names *workloads) {
    const Table *info = &epoch->tables[SECTION_CGROUP_INFO];
    for (size_t row = 0; row < info->n_rows; row++) {
        const uint32_t *keys = table_keys(info, row);
        if (cgroup_selection_has(selection, epoch_text(epoch, keys[CGROUP_INFO_KEY_CGROUP])) &&
            names_add(workloads, epoch_text(epoch, keys[CGROUP_INFO_KEY_WORKLOAD]), &(Name){0}) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int select_by_workload(CgroupSelection *selection, const Epoch *epoch, const Names *workloads) {
    const Table *info = &epoch->tables[SECTION_CGROUP_INFO];
    for (size_t row = 0; row < info->n_rows; row++) {
        const uint32_t *keys = table_keys(info, row);
        const char *workload = epoch_text(epoch, keys[CGROUP_INFO_KEY_WORKLOAD]);
        if (*workload && names_find(workloads, workload, &(Name){0}) &&
            select_path(selection, epoch_text(epoch, keys[CGROUP_INFO_KEY_CGROUP])) < 0)
            return -ENOMEM;
    }
    return 0;
}

int cgroup_selection_follow_workloads(CgroupSelection *selection, const Epoch *const *epochs, size_t n_epochs,
                                      Error *error) {
    CLEANUP(names_clear) Names workloads = {0};
    int r = 0;
    for (size_t i = 0; r >= 0 && i < n_epochs; i++)
        r = list_workloads(selection, epochs[i], &workloads);
    for (size_t i = 0; r >= 0 && i < n_epochs; i++)
        r = select_by_workload(selection, epochs[i], &workloads);
    sort_unique(selection);
    return r < 0 ? error_no_memory(error) : 0;
}

typedef struct Prefix {
    const char *text;
    size_t length;
} Prefix;

static int compare_prefix(const void *key, const void *element) {
    const Prefix *prefix = key;
    const char *path = *(char *const *)element;
    int order = strncmp(prefix->text, path, prefix->length);
    return order ? order : -(path[prefix->length] != '\0');
}

static const char *const *find_prefix(const char *const *paths, size_t n_paths, const char *path, size_t length) {
    Prefix prefix = {path, length};
    return n_paths > 0 ? bsearch(&prefix, paths, n_paths, sizeof *paths, compare_prefix) : NULL;
}

const char *const *paths_find_outermost(const char *const *paths, size_t n_paths, const char *path) {
    const char *const *found = NULL;
    for (const char *slash = strchr(path, '/'); slash && !found; slash = strchr(slash + 1, '/'))
        found = find_prefix(paths, n_paths, path, MAX((size_t)(slash - path), (size_t)1));
    return found ? found : find_prefix(paths, n_paths, path, strlen(path));
}

bool paths_cover(const char *const *paths, size_t n_paths, const char *path) {
    return n_paths == 0 || paths_find_outermost(paths, n_paths, path);
}

bool cgroup_selection_has(const CgroupSelection *selection, const char *path) {
    return find_prefix(cgroup_selection_paths(selection), selection->n_paths, path, strlen(path));
}

bool cgroup_selection_covers(const CgroupSelection *selection, const char *path) {
    return paths_find_outermost(cgroup_selection_paths(selection), selection->n_paths, path);
}
