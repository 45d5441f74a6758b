/*
 * The switch probe: CPU time, waits and their causes, by cgroup and CPU. Its kernel side books into one of two halves
 * of its tables; closing an epoch turns every CPU to the other half, and the daemon drains the first from shared
 * memory. That takes no interrupt, unless the CPU's task was moved, it kept switching, a long wait on it is
 * overdue for booking, or it has long been running one task with counters open.
 *
 * Without a cgroup v2 hierarchy it measures by CPU only. bpf/switch.bpf.c tells how it measures.
 */
#pragma once

#include "collect/switch/switch-maps.h"

SwitchMaps *switch_probe_maps(SwitchProbe *probe);

/*
 * The half, 0 or 1, that this epoch's sample closed: no CPU writes to it until the next sample. It holds if the epoch
 * has SECTION_CPUS measured. SECTION_CGROUPS is measured as well unless the host has no cgroup v2 hierarchy.
 */
unsigned switch_probe_closed_half(const SwitchProbe *probe);
