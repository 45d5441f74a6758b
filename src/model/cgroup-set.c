#include "model/cgroup-set.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

bool cgroup_is_real(const char *path) {
    return path[0] == '/' && !strstr(path, "//");
}

bool cgroup_is_pool(const char *path) {
    return strstr(path, "//") || strcmp(path, CGROUP_OTHER) == 0;
}

int cgroup_pool_add(Names *names, const char *parent, const char *workload, Name *ret) {
    AUTO_FREE char *pool =
        text_format("%s" CGROUP_POOL "%s%s", strcmp(parent, "/") == 0 ? "" : parent, *workload ? ":" : "", workload);
    return pool ? names_add(names, pool, ret) : -ENOMEM;
}

bool cgroup_path_within(const char *path, const char *ancestor) {
    if (strcmp(ancestor, "/") == 0)
        return path[0] == '/';
    size_t length = strlen(ancestor);
    return strncmp(path, ancestor, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

const char *cgroup_leaf(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void paths_sort(const char **paths, size_t n_paths) {
    ARRAY_SORT(paths, n_paths, compare_paths);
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

static const char *const *find_prefix(CgroupSet set, const char *path, size_t length) {
    Prefix prefix = {path, length};
    return set.n_paths > 0 ? bsearch(&prefix, set.paths, set.n_paths, sizeof *set.paths, compare_prefix) : NULL;
}

const char *const *cgroup_set_find(CgroupSet set, const char *path) {
    return find_prefix(set, path, strlen(path));
}

const char *const *cgroup_set_find_outermost(CgroupSet set, const char *path) {
    const char *const *found = NULL;
    for (const char *slash = strchr(path, '/'); slash && !found; slash = strchr(slash + 1, '/'))
        found = find_prefix(set, path, MAX((size_t)(slash - path), (size_t)1));
    return found ? found : find_prefix(set, path, strlen(path));
}
