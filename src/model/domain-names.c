#include "model/domain-names.h"

#include "base/cpuset.h"
#include "model/section-facts.h"

/* The narrowest thing that holds all CPUs of a span. */
typedef enum Level {
    LEVEL_NOT_YET_KNOWN,
    LEVEL_CORE,
    LEVEL_CACHE,
    LEVEL_NODE,
    LEVEL_NODES,
} Level;

/* A CPU that came online after the topology was read is passed over. */
static int find_level(const TopologyIndex *topology, const char *span, Level *ret) {
    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    if (cpuset_parse(&cpus, span, NULL) < 0)
        return -ENOMEM;

    const uint32_t *first = NULL;
    bool differs[N_TOPOLOGY_KEYS] = {0};
    CPUSET_FOREACH(cpu, &cpus) {
        const uint32_t *keys = topology_index_find(topology, cpu);
        first = first ? first : keys;
        for (size_t i = 0; keys && i < N_TOPOLOGY_KEYS; i++)
            differs[i] = differs[i] || keys[i] != first[i];
    }
    if (differs[TOPOLOGY_KEY_NODE])
        *ret = LEVEL_NODES;
    else if (differs[TOPOLOGY_KEY_SOCKET] || differs[TOPOLOGY_KEY_CACHE])
        *ret = LEVEL_NODE;
    else
        *ret = differs[TOPOLOGY_KEY_DIE] || differs[TOPOLOGY_KEY_CORE] ? LEVEL_CACHE : LEVEL_CORE;
    return 0;
}

static const char *level_name(Level level, Level next_wider, unsigned version) {
    if (level == LEVEL_CORE)
        return "SMT";
    if (level == LEVEL_CACHE)
        return next_wider == LEVEL_CACHE ? "CLS" : "MC";
    if (level == LEVEL_NODE)
        return version <= 15 ? "DIE" : "PKG";
    return "NUMA";
}

int domains_name_by_topology(SchedSnapshot *snapshot, const Epoch *epoch) {
    if (!epoch_measured(epoch, SECTION_TOPOLOGY))
        return 0;
    CLEANUP(topology_index_clear) TopologyIndex topology = {0};
    AUTO_FREE Level *level_of_span = calloc(names_count(&snapshot->names), sizeof *level_of_span);
    if (!level_of_span || topology_index_build(epoch, &topology) < 0)
        return -ENOMEM;

    for (size_t i = 0; i < snapshot->n_cpus; i++) {
        DomainSample *domains = sched_snapshot_domains(snapshot, &snapshot->cpus[i]);
        Level next_wider = LEVEL_NOT_YET_KNOWN;
        for (size_t j = snapshot->cpus[i].n_domains; j-- > 0;) {
            Level *level = &level_of_span[domains[j].span];
            if (*level == LEVEL_NOT_YET_KNOWN &&
                find_level(&topology, names_text(&snapshot->names, domains[j].span), level) < 0)
                return -ENOMEM;
            if (names_add(&snapshot->names, level_name(*level, next_wider, snapshot->layout), &domains[j].name) < 0)
                return -ENOMEM;
            next_wider = *level;
        }
    }
    return 0;
}
