#include "collect/cgroups/demand.h"

#include <math.h>

#include "collect/cgroups/limit-replay.h"

/* Besides its own, the ring has an epoch's period before, and the one after from a CPU that was closed late. */
#define PERIODS_IN_EPOCH (USE_PERIODS - 3)

struct Meter {
    uint64_t id;
    uint64_t ran_ns[USE_PERIODS];
    uint32_t throttled[USE_PERIODS];
    /* On how many CPUs it was in this epoch and in the last, which bounds what throttled tasks could have used. */
    uint32_t n_cpus;
    uint32_t n_cpus_before;
    uint32_t last_cpu;
    LimitReplay replay;
};

/* The hierarchy may have forgotten the cgroup. */
static CgroupDirectory *node_of(const CgroupHierarchy *hierarchy, const Meter *meter) {
    CgroupDirectory *node = hierarchy_find(hierarchy, meter->id);
    return node && node->meter == meter ? node : NULL;
}

static void meter_free(Meter *meter, CgroupDirectory *node) {
    if (node)
        node->meter = NULL;
    limit_replay_clear(&meter->replay);
    free(meter);
}

void demand_clear(Demand *demand, const CgroupHierarchy *hierarchy) {
    for (size_t i = 0; i < demand->meters.n; i++)
        meter_free(demand->meters.items[i], node_of(hierarchy, demand->meters.items[i]));
    free(demand->meters.items);
    *demand = (Demand){0};
}

static Meter *meter_of(Demand *demand, CgroupDirectory *node) {
    if (node->meter)
        return node->meter;
    AUTO_FREE Meter *meter = calloc(1, sizeof *meter);
    if (!meter || ARRAY_APPEND(demand->meters, meter) < 0) // NOLINT(bugprone-sizeof-expression)
        return NULL;
    meter->id = node->id;
    return node->meter = TAKE_PTR(meter);
}

int demand_note_use(Demand *demand, const CgroupHierarchy *hierarchy, uint64_t id, uint32_t cpu,
                    const struct period_use *use) {
    /* The root takes no limit. */
    for (CgroupDirectory *node = hierarchy_find(hierarchy, id); node && node->depth > 0;
         node = hierarchy_find(hierarchy, node->parent_id)) {
        Meter *meter = meter_of(demand, node);
        if (!meter)
            return -ENOMEM;
        for (size_t slot = 0; slot < USE_PERIODS; slot++) {
            meter->ran_ns[slot] += use->ran_ns[slot];
            meter->throttled[slot] += use->throttled[slot];
        }
        meter->n_cpus += meter->n_cpus == 0 || meter->last_cpu != cpu;
        meter->last_cpu = cpu;
    }
    return 0;
}

static Period take_period(Meter *meter, size_t slot) {
    double used = (double)meter->ran_ns[slot] / USE_PERIOD_NS;
    double held = (double)meter->throttled[slot] * THROTTLED_UNIT_NS / USE_PERIOD_NS;
    meter->ran_ns[slot] = meter->throttled[slot] = 0;
    /* Throttles are rounded up, which must not make one thread want more than one CPU. */
    double n_cpus = used + held < 1.05 && used < 1 ? 1 : MAX(meter->n_cpus, meter->n_cpus_before);
    return (Period){used, fmax(used, fmin(used + held, n_cpus))};
}

static bool is_at_rest(const Meter *meter) {
    bool has_use = false;
    for (size_t slot = 0; slot < USE_PERIODS; slot++)
        has_use |= meter->ran_ns[slot] || meter->throttled[slot];
    return !has_use && limit_replay_is_at_rest(&meter->replay);
}

static int replay_meter(Meter *meter, CgroupDirectory *node, uint64_t first, size_t n_periods, Epoch *epoch) {
    Period periods[PERIODS_IN_EPOCH];
    for (size_t i = 0; i < n_periods; i++)
        periods[i] = take_period(meter, (first + i) % USE_PERIODS);
    meter->n_cpus_before = meter->n_cpus ?: meter->n_cpus_before;
    meter->n_cpus = 0;
    Name name;
    return directory_name(node, &epoch->names, &name)
               ?: limit_replay(&meter->replay, periods, n_periods, name, &epoch->tables[SECTION_DEMAND]);
}

int demand_add(Demand *demand, const CgroupHierarchy *hierarchy, uint64_t opened_ns, uint64_t closed_ns, Epoch *epoch) {
    uint64_t first = opened_ns / USE_PERIOD_NS, n_periods = closed_ns / USE_PERIOD_NS - first;
    if (n_periods > PERIODS_IN_EPOCH) {
        demand_clear(demand, hierarchy);
        return 0;
    }
    int r = 0;
    size_t n_kept = 0;
    for (size_t i = 0; i < demand->meters.n; i++) {
        Meter *meter = demand->meters.items[i];
        CgroupDirectory *node = node_of(hierarchy, meter);
        if (!node || is_at_rest(meter)) {
            meter_free(meter, node);
            continue;
        }
        demand->meters.items[n_kept++] = meter;
        r = r ?: replay_meter(meter, node, first - 1, n_periods, epoch);
    }
    demand->meters.n = n_kept;
    if (r >= 0)
        epoch->tables[SECTION_DEMAND].covered_ns = epoch->header.covered_ns;
    return r;
}
