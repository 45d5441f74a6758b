#include "query/cpu-usage.h"

#include "model/section-cgroups.h"
#include "model/section-schedstat.h"

const Table *cpu_usage_table(const Epoch *epoch) {
    return &epoch->tables[epoch_measured(epoch, SECTION_CPUS) ? SECTION_CPUS : SECTION_SCHED_CPUS];
}

CpuUsage cpu_usage_of(const Table *table, const uint64_t *values) {
    if (!values)
        return (CpuUsage){0};
    if (table->schema == &cpus_schema)
        return (CpuUsage){values[CPUS_ONLINE_NS], values[USAGE_CPU_TIME_NS], values[USAGE_RUN_DELAY_NS],
                          values[USAGE_PCOUNT], values[CPUS_STEAL_NS]};
    return (CpuUsage){values[SCHED_TIMES_COVERED_NS], values[SCHED_RQ_CPU_TIME], values[SCHED_RUN_DELAY],
                      values[SCHED_PCOUNT]};
}
