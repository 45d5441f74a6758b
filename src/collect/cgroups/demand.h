/* Sums each cgroup's use by period, over CPUs and descendants, and makes SECTION_DEMAND of it. */
#pragma once

#include "base/array.h"
#include "bpf/periods-shared.h"
#include "collect/cgroups/cgroups-hierarchy.h"
#include "model/epoch.h"

/* A zeroed Demand is empty. */
typedef struct Demand {
    ARRAY_OF(Meter *) meters; /* of the cgroups that ran lately */
} Demand;

void demand_clear(Demand *demand, const CgroupHierarchy *hierarchy);

/* All that one CPU has in an epoch must come together. Returns 0 or -ENOMEM. */
MUST_CHECK int demand_note_use(Demand *demand, const CgroupHierarchy *hierarchy, uint64_t id, uint32_t cpu,
                               const struct period_use *use);

/*
 * The times are the epoch's ends on the run queues' clock. Its last two periods wait for the next epoch. One of over
 * 1.3 s has gone round the ring of periods, and is not measured. Returns 0 or -ENOMEM.
 */
MUST_CHECK int demand_add(Demand *demand, const CgroupHierarchy *hierarchy, uint64_t opened_ns, uint64_t closed_ns,
                          Epoch *epoch);
