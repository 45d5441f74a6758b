#include "query/stat-cgroups.h"

#include <regex.h>

#include "base/array.h"
#include "format/perf-stat.h"
#include "query/cgroup-select.h"
#include "query/counts.h"

void stat_cgroups_clear(StatCgroups *cgroups) {
    free(cgroups->paths);
    names_clear(&cgroups->names);
    *cgroups = (StatCgroups){0};
}

static bool is_chosen(const StatCgroups *cgroups, const char *path) {
    Name name;
    return *path ? names_find(&cgroups->names, path, &name) : cgroups->has_system;
}

static int add_path(StatCgroups *cgroups, const char *path, Error *error) {
    Name name;
    if (is_chosen(cgroups, path))
        return 0;
    if (ARRAY_RESERVE(cgroups->paths, cgroups->capacity, cgroups->n + 1) < 0 ||
        names_add(&cgroups->names, path, &name) < 0)
        return error_no_memory(error);
    cgroups->paths[cgroups->n++] = names_text(&cgroups->names, name);
    cgroups->has_system |= name == NAME_EMPTY;
    return 0;
}

/* perf matches basic expressions, unanchored, against paths without their first slash. */
static int add_by_regex(StatCgroups *cgroups, const CgroupTree *all, const char *pattern, Error *error) {
    regex_t regex;
    int outcome = strpbrk(pattern, "{}[]()|*+?^$") ? regcomp(&regex, pattern, REG_NOSUB) : REG_BADPAT;
    if (outcome != 0)
        return outcome == REG_ESPACE ? error_no_memory(error) : -ENOENT;
    int r = -ENOENT;
    for (size_t i = 0; i < all->n_nodes && r != -ENOMEM; i++) {
        const char *path = all->nodes[i].path;
        /* glibc reports a lack of memory as no match. */
        errno = 0;
        if (path[0] == '/' && regexec(&regex, path + (path[1] != '\0'), 0, NULL, 0) == 0)
            r = add_path(cgroups, path, error);
        else if (errno == ENOMEM)
            r = error_no_memory(error);
    }
    regfree(&regex);
    return r;
}

int stat_cgroups_add_matching(StatCgroups *cgroups, const Epoch *const *epochs, size_t n_epochs, const char *pattern,
                              Error *error) {
    CLEANUP(cgroup_selection_clear) CgroupSelection selection = {0};
    int r = cgroup_select(&selection, epochs, n_epochs, (const char *[]){pattern, NULL}, error);
    if (r == -ENOENT)
        return add_by_regex(cgroups, &selection.tree, pattern, error);
    for (size_t i = 0; i < selection.named.n_paths && r >= 0; i++)
        r = add_path(cgroups, selection.named.paths[i], error);
    return r;
}

int stat_cgroups_add_default(StatCgroups *cgroups, const Epoch *epoch, Error *error) {
    const Table *table = &epoch->tables[SECTION_COUNTS_BY_CGROUP];
    size_t n_rows = perf_stat_saved(epoch) ? table->n_rows : 0;
    bool has_system = n_rows == 0 || epoch->tables[SECTION_COUNTS_BY_CPU].n_rows > 0;
    int r = has_system ? add_path(cgroups, WHOLE_SYSTEM, error) : 0;
    for (size_t row = 0; row < n_rows && r >= 0; row++)
        r = add_path(cgroups, epoch_text(epoch, table_keys(table, row)[COUNT_KEY_CGROUP]), error);
    return r;
}

int stat_cgroups_add_busiest(StatCgroups *cgroups, const Epoch *epoch, size_t n, Error *error) {
    const Table *table = &epoch->tables[SECTION_COUNTS_BY_CGROUP];
    int r = 0;
    for (; n > 0 && r >= 0; n--) {
        const char *busiest = NULL;
        uint64_t longest_ns = 0;
        for (size_t row = 0; row < table->n_rows; row++) {
            const char *path = epoch_text(epoch, table_keys(table, row)[COUNT_KEY_CGROUP]);
            uint64_t enabled_ns = table_values(table, row)[COUNT_ENABLED_NS];
            /* The root would repeat the whole system. */
            if (enabled_ns > longest_ns && path[0] == '/' && path[1] && !is_chosen(cgroups, path)) {
                busiest = path;
                longest_ns = enabled_ns;
            }
        }
        r = busiest ? add_path(cgroups, busiest, error) : 0;
    }
    return r;
}
