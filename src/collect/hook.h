/*
 * The switch hook: CPU time, waits and their causes, by cgroup and CPU. Its kernel side books into one of two halves
 * of its tables; closing an epoch turns every CPU to the other half.
 */
#pragma once

#include "collect/collector.h"

/* The collector's state. */
typedef struct Hook Hook;

/* The hook books into one half of its tables while the daemon empties the other. */
#define N_HOOK_HALVES 2

extern const Collector hook_collector;

/* The descriptors of the maps in counter_map_names, in that order. They stay the hook's. */
const int *hook_counter_maps(const Hook *hook);

/*
 * The half, 0 or 1, that this epoch's sample closed: no CPU writes to it until the next sample. It holds if the epoch
 * has SECTION_CPUS measured. SECTION_CGROUPS is measured as well unless the host has no cgroup v2 hierarchy.
 */
unsigned hook_closed_half(const Hook *hook);
