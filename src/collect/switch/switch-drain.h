/* Empties the switch probe's closed tables into an epoch. It works on plain memory and makes no system call. */
#pragma once

#include "collect/cgroups/cgroups.h"
#include "collect/switch/switch-tables.h"

/* What earlier epochs were given of the slice that a CPU is still running. */
typedef struct SwitchAdvance {
    uint64_t cgroup;
    struct switch_progress progress;
    struct switch_interrupts interrupts;
} SwitchAdvance;

typedef struct SwitchDrain {
    const SwitchTables *tables;
    const struct switch_report *reports; /* by CPU */
    SwitchAdvance *advances;             /* by CPU */
    uint64_t opened_ns;                  /* when the epoch did, on the run queues' clock */
    int64_t wall_offset_ns;              /* the wall clock less CLOCK_MONOTONIC */
    /* Since the start: the tables of one CPU and epoch that had no room for a cgroup, and likewise for a culprit. */
    uint64_t n_cell_overflows;
    uint64_t n_pair_overflows;
} SwitchDrain;

/*
 * Adds one half of every CPU's tables, and the reports, to the rows of the epoch, and leaves that half empty even if it
 * fails. Without `cgroups` it fills SECTION_CPUS only. Returns 0 or -ENOMEM.
 */
MUST_CHECK int switch_drain(SwitchDrain *state, unsigned half, Cgroups *cgroups, Epoch *epoch);

/* The same for a stretch that no epoch is to hold. */
void switch_discard(SwitchDrain *state, unsigned half);
