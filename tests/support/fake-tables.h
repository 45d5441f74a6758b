/* The switch probe's tables in ordinary memory, for a test to fill. Only the first half is used. */
#pragma once

#include "collect/switch/switch-drain.h"
#include "collect/switch/switch-sizing.h"

typedef struct FakeTables {
    CpuSet online;
    SwitchSizing sizing;
    SwitchTables tables;
    struct switch_report *reports;
    SwitchDrain drain;
} FakeTables;

void fake_tables_start(FakeTables *fake, uint32_t n_cpus);
void fake_tables_stop(FakeTables *fake);

/* These take a new row, as the probe does. */
struct switch_cell *fake_tables_cell(FakeTables *fake, uint32_t cpu, uint64_t cgroup);
void fake_tables_pair(FakeTables *fake, const struct switch_cell *victim, uint64_t culprit, uint64_t ns);
