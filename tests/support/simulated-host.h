/* Noisy epochs of a container host of any size. */
#pragma once

#include "model/epoch.h"

typedef struct SimulatedHost {
    uint32_t n_cpus;
    uint32_t n_cgroups;
    uint32_t active_per_cpu;
    /* Blame, counters, profiles and labels too, besides the scheduler's statistics and the cgroups' usage and waits. */
    bool every_section;
    uint64_t seed;
} SimulatedHost;

/*
 * An epoch of a second or less has cgroups placed on CPUs at random. A longer one stands for a sum of such: it has
 * every cgroup, with values of a sum's size, and no cells. Ends the process without memory.
 */
Epoch *simulated_epoch(SimulatedHost *host, const EpochHeader *header);
