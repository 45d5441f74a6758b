#include "model/domain-names.h"

#include "base/cpuset.h"
#include "model/section-facts.h"

/* The narrowest thing that holds all CPUs of a span. */
typedef enum Reach {
    REACH_NOT_YET_KNOWN,
    REACH_CORE,
    REACH_CACHE,
    REACH_NODE,
    REACH_NODES,
} Reach;

/* A CPU that came online after the topology was read is passed over. */
static int find_reach(const TopologyIndex *topology, const char *span, Reach *ret) {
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
        *ret = REACH_NODES;
    else if (differs[TOPOLOGY_KEY_SOCKET] || differs[TOPOLOGY_KEY_CACHE])
        *ret = REACH_NODE;
    else
        *ret = differs[TOPOLOGY_KEY_DIE] || differs[TOPOLOGY_KEY_CORE] ? REACH_CACHE : REACH_CORE;
    return 0;
}

static const char *level_name(Reach reach, Reach next_wider, unsigned version) {
    if (reach == REACH_CORE)
        return "SMT";
    if (reach == REACH_CACHE)
        return next_wider == REACH_CACHE ? "CLS" : "MC";
    if (reach == REACH_NODE)
        return version <= 15 ? "DIE" : "PKG";
    return "NUMA";
}

int domains_name_by_topology(SchedSnapshot *snapshot, const Epoch *epoch) {
    if (!epoch_measured(epoch, SECTION_TOPOLOGY))
        return 0;
    CLEANUP(topology_index_clear) TopologyIndex topology = {0};
    AUTO_FREE Reach *reach_of_span = calloc(names_count(&snapshot->names), sizeof *reach_of_span);
    if (!reach_of_span || topology_index_build(epoch, &topology) < 0)
        return -ENOMEM;

    for (size_t i = 0; i < snapshot->n_cpus; i++) {
        DomainSample *domains = sched_snapshot_domains(snapshot, &snapshot->cpus[i]);
        Reach next_wider = REACH_NOT_YET_KNOWN;
        for (size_t j = snapshot->cpus[i].n_domains; j-- > 0;) {
            Reach *reach = &reach_of_span[domains[j].span];
            if (*reach == REACH_NOT_YET_KNOWN &&
                find_reach(&topology, names_text(&snapshot->names, domains[j].span), reach) < 0)
                return -ENOMEM;
            if (names_add(&snapshot->names, level_name(*reach, next_wider, snapshot->layout), &domains[j].name) < 0)
                return -ENOMEM;
            next_wider = *reach;
        }
    }
    return 0;
}
