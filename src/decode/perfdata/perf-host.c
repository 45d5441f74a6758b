/* What the features of a perf.data file tell about the host that it was recorded on. */
#include "base/cpuset.h"
#include "decode/perfdata/perf-file.h"
#include "model/section-facts.h"

static int add_fact(const PerfFile *file, PerfFeature feature, const char *name, Epoch *epoch) {
    PerfCursor payload = file->features[feature];
    const char *value = perf_take_string(&payload);
    return *value && facts_add(epoch, name, value) == -ENOMEM ? -ENOMEM : 0;
}

/*
 * Gives each CPU in a list of nodes its node's id, or in a list of packages 0. No CPU is in two, so lists that name
 * more than there can be are damage. That, like an unreadable list, leaves the rest unread.
 */
static int take_cpu_lists(PerfCursor *cursor, bool are_nodes, uint32_t *id_of_cpu, uint32_t n_cpus) {
    memset(id_of_cpu, 0xff, n_cpus * sizeof *id_of_cpu);
    size_t n_listed = 0;
    for (uint32_t n = perf_take_u32(cursor); n > 0 && !cursor->overrun; n--) {
        uint32_t id = are_nodes ? perf_take_u32(cursor) : 0;
        perf_take(cursor, are_nodes ? 2 : 0, sizeof(uint64_t)); /* its memory */
        CLEANUP(cpuset_clear) CpuSet cpus = {0};
        int r = cpuset_parse(&cpus, perf_take_string(cursor), NULL);
        if (r == -ENOMEM)
            return r;
        n_listed += cpuset_count(&cpus);
        if (r < 0 || n_listed > CPU_NUMBER_LIMIT)
            *cursor = (PerfCursor){.overrun = true};
        for (uint32_t cpu = cpuset_next(&cpus, 0); cpu < n_cpus; cpu = cpuset_next(&cpus, cpu + 1))
            id_of_cpu[cpu] = id;
    }
    return 0;
}

static void skip_strings(PerfCursor *cursor) {
    for (uint32_t n = perf_take_u32(cursor); n > 0 && !cursor->overrun; n--)
        perf_take_string(cursor);
}

static uint32_t take_id(PerfCursor *cursor) {
    uint32_t id = perf_take_u32(cursor);
    return cursor->overrun ? TOPOLOGY_UNKNOWN : id;
}

static int add_topology(const PerfFile *file, Epoch *epoch) {
    PerfCursor counts = file->features[PERF_FEATURE_NRCPUS];
    uint32_t n_cpus = perf_take_u32(&counts);
    if (n_cpus == 0 || n_cpus > CPU_NUMBER_LIMIT)
        return 0;
    PerfCursor cores = file->features[PERF_FEATURE_CPU_TOPOLOGY];
    PerfCursor numa = file->features[PERF_FEATURE_NUMA_TOPOLOGY];
    AUTO_FREE uint32_t *packages = calloc(n_cpus, sizeof *packages);
    AUTO_FREE uint32_t *nodes = calloc(n_cpus, sizeof *nodes);
    if (!packages || !nodes || take_cpu_lists(&cores, false, packages, n_cpus) < 0 ||
        take_cpu_lists(&numa, true, nodes, n_cpus) < 0)
        return -ENOMEM;
    /* Then come the lists of threads, each CPU's core and socket, the lists of dies, and each CPU's die. */
    skip_strings(&cores);
    PerfCursor dies = cores;
    perf_take(&dies, n_cpus, 2 * sizeof(uint32_t));
    skip_strings(&dies);

    Table *table = &epoch->tables[SECTION_TOPOLOGY];
    for (uint32_t cpu = 0; cpu < n_cpus; cpu++) {
        uint32_t core = take_id(&cores);
        uint32_t socket = take_id(&cores);
        uint32_t die = take_id(&dies);
        if (packages[cpu] == TOPOLOGY_UNKNOWN) /* offline */
            continue;
        uint64_t *values =
            table_row(table, KEYS(cpu, nodes[cpu], socket, die, core, TOPOLOGY_UNKNOWN, TOPOLOGY_UNKNOWN));
        if (!values)
            return -ENOMEM;
        values[TOPOLOGY_ONLINE_NS] = table->covered_ns = epoch->header.covered_ns;
    }
    return 0;
}

int perf_file_add_host(const PerfFile *file, Epoch *epoch) {
    if (add_fact(file, PERF_FEATURE_HOSTNAME, FACT_HOSTNAME, epoch) < 0 ||
        add_fact(file, PERF_FEATURE_OSRELEASE, FACT_KERNEL, epoch) < 0)
        return -ENOMEM;
    return add_topology(file, epoch);
}
