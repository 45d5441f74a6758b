/* The switch probe's tables of threads and of longest waits, as rows of an epoch. */
#pragma once

#include "collect/cgroups/cgroups.h"
#include "collect/switch/switch-tables.h"

/* Adds one half of a CPU's. `wall_offset_ns` is the wall clock less CLOCK_MONOTONIC. Returns 0 or -ENOMEM. */
MUST_CHECK int switch_threads_add(const SwitchTables *tables, uint32_t cpu, unsigned half, int64_t wall_offset_ns,
                                  Cgroups *cgroups, Epoch *epoch);
