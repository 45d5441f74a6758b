/* The switch probe's BPF maps: has them loaded, shares their memory, and keeps them as large as the host needs. */
#pragma once

#include "collect/collector.h"
#include "collect/switch/switch-loader.h"
#include "collect/switch/switch-sizing.h"

/* A zeroed SwitchMaps can be closed. */
typedef struct SwitchMaps {
    Opener *opener;
    OpenerFds fds;
    SwitchLayout layout;
    void *arrays[N_SWITCH_ARRAYS];
    size_t extension_bytes[N_SWITCH_HALVES][TABLE_KINDS];
    SwitchTables tables;
    SwitchSizing sizing;
} SwitchMaps;

/* Loads and attaches the probe, which runs until the maps are closed. */
MUST_CHECK int switch_maps_open(SwitchMaps *maps, const CollectContext *context, Error *error);
void switch_maps_close(SwitchMaps *maps);

/* An array's memory, or NULL with errno. Those of the counters are not shared until they are asked for. */
void *switch_maps_share(SwitchMaps *maps, unsigned map);

/*
 * Moves the tables of a closed half to where the sizing wants them, which empties them. Each extension that changes
 * takes the kernel an RCU grace period. After a failure, those tables are at their least size.
 */
MUST_CHECK int switch_maps_resize(SwitchMaps *maps, unsigned half, Error *error);

/* Lets the probe run on online CPUs that were not present so far. Returns how many it added, or a negative errno. */
MUST_CHECK int switch_maps_add_cpus(SwitchMaps *maps, const CpuSet *online, Error *error);

/* The size of all keys and values. */
uint64_t switch_maps_bytes(const SwitchMaps *maps);
