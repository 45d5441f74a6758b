/*
 * The switch probe: CPU time, waits and their causes, by cgroup and CPU. Its kernel side books into one of two halves
 * of its tables; closing an epoch turns every CPU to the other half, and the daemon drains the first from shared
 * memory. That takes no interrupt, unless the CPU has counters open, its task was moved, or it kept switching.
 *
 * Without a cgroup v2 hierarchy it measures by CPU only. bpf/switch.bpf.c tells how it measures.
 */
#pragma once

#include "collect/collector.h"
#include "collect/switch/switch-loader.h"

/* The switch probe books into one half of its tables while the daemon empties the other. */
#define N_SWITCH_HALVES 2

/* A map's descriptor, and an array's memory or NULL with errno. Both stay the probe's. `map` is a SWITCH_FD_ number. */
int switch_probe_map_fd(const SwitchProbe *probe, unsigned map);
void *switch_probe_share(SwitchProbe *probe, unsigned map);

/*
 * The half, 0 or 1, that this epoch's sample closed: no CPU writes to it until the next sample. It holds if the epoch
 * has SECTION_CPUS measured. SECTION_CGROUPS is measured as well unless the host has no cgroup v2 hierarchy.
 */
unsigned switch_probe_closed_half(const SwitchProbe *probe);
