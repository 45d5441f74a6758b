#include "collect/cgroups/cpu-usage.h"

#include "base/clock.h"
#include "model/section-cgroups.h"

/* The root of v2 is counted in ticks, which can fall behind its children for good. */
#define AHEAD_LIMIT_NS NS_PER_SECOND

typedef struct Reading {
    const CgroupHierarchy *hierarchy;
    RunningVisitor visit;
    void *userdata;
    Epoch *epoch; /* NULL for the first reading */
} Reading;

/* A parent is read before its children, so one without tasks of its own never seems to have run. */
static int read_subtree(const Reading *reading, CgroupDirectory *node, uint64_t most_ns, uint64_t *ret_growth_ns) {
    const CgroupHierarchy *hierarchy = reading->hierarchy;
    uint64_t now_ns, children_ns = 0;
    int r = cgroup_read_usage(hierarchy->root_fd, directory_path(node), hierarchy->cpu_version,
                              node->id == ROOT_CGROUP_ID, &now_ns);
    if (r < 0)
        return r;
    /* v1's total can be reset. */
    uint64_t growth_ns = now_ns >= node->usage_ns ? now_ns - node->usage_ns : now_ns;
    node->usage_ns = now_ns;
    if (growth_ns == 0 && node->depth > 0)
        return 0;
    /* An old cgroup that is seen for the first time brings its whole past. */
    growth_ns = *ret_growth_ns = growth_ns > most_ns ? 0 : growth_ns;
    for (CgroupDirectory *child = LIST_FIRST(&node->children); child; child = LIST_NEXT(child, sibling)) {
        uint64_t child_ns = 0;
        if (read_subtree(reading, child, growth_ns + AHEAD_LIMIT_NS + growth_ns / 2, &child_ns) == -ENOMEM)
            return -ENOMEM;
        children_ns += child_ns;
    }
    if (!reading->epoch)
        return 0;

    reading->visit(reading->userdata, node);
    children_ns += node->ahead_ns;
    node->ahead_ns = MIN(children_ns - MIN(children_ns, growth_ns), (uint64_t)AHEAD_LIMIT_NS);
    /* v2 rounds each file down to microseconds. */
    if (growth_ns <= children_ns + (LIST_EMPTY(&node->children) ? 0 : 100 * NS_PER_US))
        return 0;
    Name name;
    return names_add(&reading->epoch->names, node->path, &name)
               ?: table_merge_row(&reading->epoch->tables[SECTION_CGROUPS], KEYS(name),
                                  (uint64_t[N_USAGE_VALUES]){[USAGE_CPU_TIME_NS] = growth_ns - children_ns});
}

int cpu_usage_add(CpuUsage *usage, CgroupHierarchy *hierarchy, RunningVisitor visit, void *userdata, Epoch *epoch) {
    Reading reading = {hierarchy, visit, userdata, usage->has_begun ? epoch : NULL};
    int r = read_subtree(&reading, hierarchy->root, UINT64_MAX, &(uint64_t){0});
    usage->was_tried = true;
    usage->has_begun = r >= 0;
    if (r < 0 || !reading.epoch)
        return r == -ENOMEM ? r : 0;
    Table *table = &epoch->tables[SECTION_CGROUPS];
    table->covered_ns = epoch->header.covered_ns;
    for (size_t column = 0; column < N_USAGE_VALUES; column++)
        if (column != USAGE_CPU_TIME_NS && table_add_unmeasured(table, column, table->covered_ns) < 0)
            return -ENOMEM;
    return 0;
}
