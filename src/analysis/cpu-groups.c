#include "analysis/cpu-groups.h"

#include <string.h>

#include "base/array.h"

typedef struct PlacedCpu {
    CpuGroup group; /* first, so that it sorts like one */
    uint32_t cpu;
} PlacedCpu;

const char *cpu_grouping_name(CpuGrouping grouping) {
    static const char *const names[N_CPU_GROUPINGS] = {"cpu", "core", "cache", "die", "socket", "node"};
    return names[grouping];
}

static int compare_places(const void *left, const void *right) {
    const CpuGroup *a = left;
    const CpuGroup *b = right;
    for (size_t i = 0; i < N_ELEMENTS(a->place); i++)
        if (a->place[i] != b->place[i])
            return COMPARE(a->place[i], b->place[i]);
    return 0;
}

void cpu_groups_clear(CpuGroups *groups) {
    free(groups->groups);
    free(groups->group_plus_one);
    *groups = (CpuGroups){0};
}

/* Most architectures have no dies; perf then prints D0. */
static uint32_t die_of(const uint32_t *keys) {
    return keys[TOPOLOGY_KEY_DIE] == TOPOLOGY_UNKNOWN ? 0 : keys[TOPOLOGY_KEY_DIE];
}

/* Older kernels number each socket's dies from 0, newer ones go on counting. Gives the dies in a socket, or 0. */
static uint32_t running_die_numbers(const Table *topology) {
    uint32_t per_socket = 1;
    for (size_t row = 0; row < topology->n_rows; row++)
        if (table_keys(topology, row)[TOPOLOGY_KEY_SOCKET] == 0)
            per_socket = MAX(per_socket, die_of(table_keys(topology, row)) + 1);
    for (size_t row = 0; row < topology->n_rows; row++)
        if (die_of(table_keys(topology, row)) / per_socket != table_keys(topology, row)[TOPOLOGY_KEY_SOCKET])
            return 0;
    return per_socket;
}

/* False if the keys do not tell. */
static bool group_of_keys(const uint32_t *keys, CpuGrouping grouping, uint32_t dies_per_socket, CpuGroup *ret) {
    uint32_t socket = keys[TOPOLOGY_KEY_SOCKET];
    uint32_t die = die_of(keys);
    uint32_t nth_die = dies_per_socket ? die % dies_per_socket : die;
    uint32_t core = keys[TOPOLOGY_KEY_CORE];
    uint32_t level = keys[TOPOLOGY_KEY_CACHE_LEVEL];
    uint32_t cache = keys[TOPOLOGY_KEY_CACHE];
    uint32_t node = keys[TOPOLOGY_KEY_NODE];

    if (grouping == GROUP_BY_CORE)
        *ret = (CpuGroup){word_format("S%u-D%u-C%u", socket, die, core), {socket, nth_die, core}};
    else if (grouping == GROUP_BY_CACHE)
        *ret = (CpuGroup){word_format("S%u-D%u-L%u-ID%u", socket, die, level, cache), {socket, nth_die, level, cache}};
    else if (grouping == GROUP_BY_DIE)
        *ret = (CpuGroup){word_format("S%u-D%u", socket, die), {socket, nth_die}};
    else if (grouping == GROUP_BY_SOCKET)
        *ret = (CpuGroup){word_format("S%u", socket), {socket}};
    else
        *ret = (CpuGroup){word_format("N%u", node), {node}};

    for (size_t i = 0; i < N_ELEMENTS(ret->place); i++)
        if (ret->place[i] == TOPOLOGY_UNKNOWN)
            return false;
    return true;
}

static int place_cpus(const Epoch *epoch, const CpuSet *cpus, CpuGrouping grouping, PlacedCpu *placed, Error *error) {
    CLEANUP(topology_index_clear) TopologyIndex topology = {0};
    if (topology_index_build(epoch, &topology) < 0)
        return error_no_memory(error);

    uint32_t dies_per_socket = running_die_numbers(topology.table);
    CPUSET_FOREACH(cpu, cpus) {
        const uint32_t *keys = topology_index_find(&topology, cpu);
        placed->cpu = cpu;
        if (grouping == GROUP_BY_CPU)
            placed->group = (CpuGroup){word_format("CPU%u", cpu), {cpu}};
        else if (!keys || !group_of_keys(keys, grouping, dies_per_socket, &placed->group))
            return error_set(error, ENODATA, "the %s of CPU %u is not recorded", cpu_grouping_name(grouping), cpu);
        placed++;
    }
    return 0;
}

int cpu_groups_build(const Epoch *epoch, const CpuSet *cpus, CpuGrouping grouping, CpuGroups *ret, Error *error) {
    size_t n_cpus = cpuset_count(cpus);
    AUTO_FREE PlacedCpu *placed = calloc(n_cpus + 1, sizeof *placed);
    CLEANUP(cpu_groups_clear) CpuGroups built = {.n_cpu_slots = cpus->n_words * 64};
    built.groups = calloc(n_cpus + 1, sizeof *built.groups);
    built.group_plus_one = calloc(built.n_cpu_slots + 1, sizeof *built.group_plus_one);
    if (!placed || !built.groups || !built.group_plus_one)
        return error_no_memory(error);

    int r = place_cpus(epoch, cpus, grouping, placed, error);
    if (r < 0)
        return r;
    ARRAY_SORT(placed, n_cpus, compare_places);
    for (size_t i = 0; i < n_cpus; i++) {
        if (i == 0 || compare_places(&placed[i - 1], &placed[i]) != 0)
            built.groups[built.n_groups++] = placed[i].group;
        built.groups[built.n_groups - 1].n_cpus++;
        built.group_plus_one[placed[i].cpu] = (uint32_t)built.n_groups;
    }
    *ret = built;
    built = (CpuGroups){0};
    return 0;
}

int cpu_groups_unite(const CpuGroups *earlier, const CpuGroups *later, CpuGroups *ret) {
    *ret = (CpuGroups){calloc(earlier->n_groups + later->n_groups + 1, sizeof *ret->groups)};
    if (!ret->groups)
        return -ENOMEM;
    for (size_t i = 0; i < later->n_groups; i++)
        ret->groups[ret->n_groups++] = later->groups[i];
    for (size_t i = 0; i < earlier->n_groups; i++)
        if (cpu_groups_find(later, &earlier->groups[i]) == NO_GROUP)
            ret->groups[ret->n_groups++] = earlier->groups[i];
    ARRAY_SORT(ret->groups, ret->n_groups, compare_places);
    return 0;
}

size_t cpu_groups_find_cpu(const CpuGroups *groups, uint32_t cpu) {
    return cpu < groups->n_cpu_slots && groups->group_plus_one[cpu] ? groups->group_plus_one[cpu] - 1 : NO_GROUP;
}

size_t cpu_groups_find(const CpuGroups *groups, const CpuGroup *group) {
    const CpuGroup *found =
        groups->n_groups ? bsearch(group, groups->groups, groups->n_groups, sizeof *group, compare_places) : NULL;
    return found ? (size_t)(found - groups->groups) : NO_GROUP;
}

int section_add_cpus(const Epoch *epoch, Section section, CpuSet *cpus) {
    const Table *table = &epoch->tables[section];
    for (size_t key = 0; key < table->schema->n_keys; key++)
        for (size_t row = 0; table->schema->keys[key].kind == KEY_CPU && row < table->n_rows; row++)
            if (cpuset_add(cpus, table_keys(table, row)[key]) < 0)
                return -ENOMEM;
    return 0;
}
