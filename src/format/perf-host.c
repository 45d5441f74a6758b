/* What the features of a perf.data file tell about the host that it was recorded on. */
#include "base/cpuset.h"
#include "format/perf-file.h"
#include "model/section-facts.h"

typedef struct CpuPlace {
    bool online;
    uint32_t node;
    uint32_t socket;
    uint32_t die;
    uint32_t core;
} CpuPlace;

static int add_fact(const PerfFile *file, PerfFeature feature, const char *name, Epoch *epoch) {
    PerfCursor payload = file->features[feature];
    const char *value = perf_take_string(&payload);
    return *value && facts_add(epoch, name, value) == -ENOMEM ? -ENOMEM : 0;
}

/*
 * No CPU is in two packages or nodes, so lists that name more than there can be are damage. That, like an unreadable
 * list, leaves the rest unread.
 */
static int take_cpu_list(PerfCursor *cursor, CpuSet *cpus, size_t *n_listed) {
    const char *list = perf_take_string(cursor);
    int r = cpuset_parse(cpus, list, NULL);
    if (r < 0)
        cpuset_clear(cpus);
    *n_listed += cpuset_count(cpus);
    if (r < 0 || *n_listed > CPU_NUMBER_LIMIT)
        *cursor = (PerfCursor){.overrun = true};
    return r == -ENOMEM ? r : 0;
}

static void skip_strings(PerfCursor *cursor) {
    for (uint32_t n = perf_take_u32(cursor); n > 0 && !cursor->overrun; n--)
        perf_take_string(cursor);
}

static uint32_t take_id(PerfCursor *cursor) {
    uint32_t id = perf_take_u32(cursor);
    return cursor->overrun ? TOPOLOGY_UNKNOWN : id;
}

static int read_places(PerfCursor payload, CpuPlace *places, uint32_t n_cpus) {
    CLEANUP(cpuset_clear) CpuSet package = {0};
    size_t n_listed = 0;
    for (uint32_t n = perf_take_u32(&payload); n > 0 && !payload.overrun; n--) {
        if (take_cpu_list(&payload, &package, &n_listed) < 0)
            return -ENOMEM;
        CPUSET_FOREACH(cpu, &package) {
            if (cpu < n_cpus)
                places[cpu].online = true;
        }
    }
    skip_strings(&payload);
    for (uint32_t cpu = 0; cpu < n_cpus; cpu++) {
        places[cpu].node = TOPOLOGY_UNKNOWN;
        places[cpu].core = take_id(&payload);
        places[cpu].socket = take_id(&payload);
    }
    skip_strings(&payload);
    for (uint32_t cpu = 0; cpu < n_cpus; cpu++)
        places[cpu].die = take_id(&payload);
    return 0;
}

static int read_nodes(PerfCursor payload, CpuPlace *places, uint32_t n_cpus) {
    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    size_t n_listed = 0;
    for (uint32_t n = perf_take_u32(&payload); n > 0 && !payload.overrun; n--) {
        uint32_t node = perf_take_u32(&payload);
        perf_take(&payload, 2, sizeof(uint64_t));
        if (take_cpu_list(&payload, &cpus, &n_listed) < 0)
            return -ENOMEM;
        CPUSET_FOREACH(cpu, &cpus) {
            if (cpu < n_cpus)
                places[cpu].node = node;
        }
    }
    return 0;
}

static int add_topology(const PerfFile *file, Epoch *epoch) {
    PerfCursor counts = file->features[PERF_FEATURE_NRCPUS];
    uint32_t n_cpus = perf_take_u32(&counts);
    if (n_cpus == 0 || n_cpus > CPU_NUMBER_LIMIT)
        return 0;
    AUTO_FREE CpuPlace *places = calloc(n_cpus, sizeof *places);
    if (!places || read_places(file->features[PERF_FEATURE_CPU_TOPOLOGY], places, n_cpus) < 0 ||
        read_nodes(file->features[PERF_FEATURE_NUMA_TOPOLOGY], places, n_cpus) < 0)
        return -ENOMEM;

    Table *table = &epoch->tables[SECTION_TOPOLOGY];
    for (uint32_t cpu = 0; cpu < n_cpus; cpu++) {
        const CpuPlace *place = &places[cpu];
        if (!place->online)
            continue;
        uint64_t *values = table_row(
            table, KEYS(cpu, place->node, place->socket, place->die, place->core, TOPOLOGY_UNKNOWN, TOPOLOGY_UNKNOWN));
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
