/* Empties the hook's closed tables into an epoch. It works on plain memory and makes no system call. */
#pragma once

#include "bpf/hook-shared.h"
#include "collect/cgroups.h"
#include "collect/hook-loader.h"

/* What earlier epochs were given of the slice that a CPU is still running. */
typedef struct HookAdvance {
    uint64_t cgroup;
    struct hook_progress progress;
} HookAdvance;

typedef struct HookTables {
    HookLayout layout;
    struct hook_cell *cells;
    struct hook_pair *pairs;
    struct hook_report *reports; /* by CPU */
    HookAdvance *advances;       /* by CPU */
    /* Since the start: the tables of one CPU and epoch that had no room for a cgroup, and likewise for a culprit. */
    uint64_t n_cell_overflows;
    uint64_t n_pair_overflows;
} HookTables;

/*
 * Adds one half of every CPU's tables, and the reports, to the rows of the epoch, and leaves that half empty even if it
 * fails. Without `cgroups` it fills SECTION_CPUS only. Returns 0 or -ENOMEM.
 */
MUST_CHECK int hook_drain(HookTables *tables, unsigned half, Cgroups *cgroups, Epoch *epoch);

/* The same for a stretch that no epoch is to hold. */
void hook_discard(HookTables *tables, unsigned half);
