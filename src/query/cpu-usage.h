/* Each CPU's figures, which both the switch hook and /proc/schedstat give. */
#pragma once

#include "model/epoch.h"

typedef struct CpuUsage {
    uint64_t online_ns; /* 0 if it was not measured */
    uint64_t busy_ns;
    uint64_t run_delay_ns;
    uint64_t pcount;
    uint64_t steal_ns; /* 0 unless it is the hook's */
} CpuUsage;

/* The hook's if it ran, because it books a task that never switches in every epoch. Either is keyed by CPU. */
const Table *cpu_usage_table(const Epoch *epoch);

/* Of a row of SECTION_CPUS or SECTION_SCHED_CPUS. All 0 for NULL. */
CpuUsage cpu_usage_of(const Table *table, const uint64_t *values);
