#include "analysis/stat-cgroups.h"

#include <regex.h>
#include <string.h>

#include "decode/perfstat/perf-stat.h"
#include "model/section-counters.h"

int stat_cgroups_open(StatCgroups *cgroups, const Epoch *const *epochs, size_t n_epochs, Error *error) {
    *cgroups = (StatCgroups){epochs, n_epochs};
    int r = cgroup_select(&cgroups->all, epochs, n_epochs, NULL, error);
    cgroups->row_plus_one = calloc(cgroups->all.tree.n_nodes + 1, sizeof *cgroups->row_plus_one);
    return cgroups->row_plus_one ? r : error_no_memory(error);
}

void stat_cgroups_clear(StatCgroups *cgroups) {
    cgroup_selection_clear(&cgroups->all);
    free(cgroups->paths.items);
    free(cgroups->row_plus_one);
    *cgroups = (StatCgroups){0};
}

/* Where a path's row is noted; NULL for a cgroup that no epoch names. */
static size_t *row_of(StatCgroups *cgroups, const char *path) {
    const CgroupNode *node = cgroup_tree_find(&cgroups->all.tree, path);
    if (!node)
        return *path ? NULL : &cgroups->system_plus_one;
    return &cgroups->row_plus_one[cgroup_number(&cgroups->all.tree, cgroup_latest(&cgroups->all, node))];
}

int stat_cgroups_add(StatCgroups *cgroups, const char *path, Error *error) {
    const CgroupNode *node = cgroup_tree_find(&cgroups->all.tree, path);
    size_t *row_plus_one = row_of(cgroups, path);
    if (row_plus_one && *row_plus_one)
        return 0;
    if (ARRAY_APPEND(cgroups->paths, node ? cgroup_latest(&cgroups->all, node)->path : path) < 0)
        return error_no_memory(error);
    if (row_plus_one)
        *row_plus_one = cgroups->paths.n;
    CgroupSet workload = node ? cgroup_workload(&cgroups->all, path) : (CgroupSet){0};
    cgroups->has_moved |=
        workload.n_paths > 1 && row_of(cgroups, workload.paths[0]) == row_of(cgroups, workload.paths[1]);
    return 0;
}

/* perf matches basic expressions, unanchored, against paths without their first slash. */
static int add_by_regex(StatCgroups *cgroups, const char *pattern, Error *error) {
    regex_t regex;
    int outcome = strpbrk(pattern, "{}[]()|*+?^$") ? regcomp(&regex, pattern, REG_NOSUB) : REG_BADPAT;
    if (outcome != 0)
        return outcome == REG_ESPACE ? error_no_memory(error) : -ENOENT;
    CLEANUP(cgroup_selection_clear) CgroupSelection every = {0};
    int r = cgroup_select(&every, cgroups->epochs, cgroups->n_epochs, (const char *[]){"*", NULL}, NULL);
    r = r == -ENOMEM ? error_no_memory(error) : -ENOENT;
    for (size_t i = 0; i < every.named.n_paths && r != -ENOMEM; i++) {
        const char *path = every.named.paths[i];
        /* glibc reports a lack of memory as no match. */
        errno = 0;
        if (path[0] == '/' && regexec(&regex, path + (path[1] != '\0'), 0, NULL, 0) == 0)
            r = stat_cgroups_add(cgroups, path, error);
        else if (errno == ENOMEM)
            r = error_no_memory(error);
    }
    regfree(&regex);
    return r;
}

int stat_cgroups_add_matching(StatCgroups *cgroups, const char *pattern, Error *error) {
    CLEANUP(cgroup_selection_clear) CgroupSelection selection = {0};
    int r = cgroup_select(&selection, cgroups->epochs, cgroups->n_epochs, (const char *[]){pattern, NULL}, error);
    if (r == -ENOENT)
        return add_by_regex(cgroups, pattern, error);
    for (size_t i = 0; i < selection.named.n_paths && r >= 0; i++)
        r = stat_cgroups_add(cgroups, selection.named.paths[i], error);
    return r;
}

/* Among those without a row; NULL if there is none. */
static const char *find_busiest(StatCgroups *cgroups, const Epoch *epoch) {
    const Table *table = &epoch->tables[SECTION_COUNTS_BY_CGROUP];
    const char *busiest = NULL;
    uint64_t longest_ns = 0;
    for (size_t row = 0; row < table->n_rows; row++) {
        const char *path = epoch_text(epoch, table_keys(table, row)[COUNT_KEY_CGROUP]);
        uint64_t enabled_ns = table_values(table, row)[COUNT_ENABLED_NS];
        const size_t *row_plus_one = row_of(cgroups, path);
        /* The root would repeat the whole system. */
        if (enabled_ns > longest_ns && path[0] == '/' && path[1] && row_plus_one && !*row_plus_one) {
            busiest = path;
            longest_ns = enabled_ns;
        }
    }
    return busiest;
}

int stat_cgroups_add_default(StatCgroups *cgroups, size_t n_busiest, Error *error) {
    const Epoch *epoch = cgroups->epochs[cgroups->n_epochs - 1];
    const Table *table = &epoch->tables[SECTION_COUNTS_BY_CGROUP];
    size_t n_rows = perf_stat_saved(epoch) ? table->n_rows : 0;
    bool has_system = n_rows == 0 || epoch->tables[SECTION_COUNTS_BY_CPU].n_rows > 0;
    int r = has_system ? stat_cgroups_add(cgroups, WHOLE_SYSTEM, error) : 0;
    for (size_t row = 0; row < n_rows && r >= 0; row++)
        r = stat_cgroups_add(cgroups, epoch_text(epoch, table_keys(table, row)[COUNT_KEY_CGROUP]), error);
    for (const char *path; n_busiest > 0 && r >= 0 && (path = find_busiest(cgroups, epoch)); n_busiest--)
        r = stat_cgroups_add(cgroups, path, error);
    return r;
}
