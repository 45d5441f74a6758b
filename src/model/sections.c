/* The schema of each section. */
#include "model/section-blame.h"
#include "model/section-cgroups.h"
#include "model/section-counters.h"
#include "model/section-demand.h"
#include "model/section-facts.h"
#include "model/section-profile.h"
#include "model/section-schedstat.h"
#include "model/section-stacks.h"
#include "model/section-threads.h"

static const Schema *const schemas[N_SECTIONS] = {
    [SECTION_FACTS] = &facts_schema,
    [SECTION_TOPOLOGY] = &topology_schema,
    [SECTION_SCHED_CPUS] = &sched_cpus_schema,
    [SECTION_SCHED_DOMAINS] = &sched_domains_schema,
    [SECTION_CGROUPS] = &cgroups_schema,
    [SECTION_CPUS] = &cpus_schema,
    [SECTION_CELLS] = &cells_schema,
    [SECTION_WAITS] = &waits_schema,
    [SECTION_THROTTLING] = &throttling_schema,
    [SECTION_CGROUP_INFO] = &cgroup_info_schema,
    [SECTION_BLAME] = &blame_schema,
    [SECTION_STARVING] = &starving_schema,
    [SECTION_EVENTS] = &events_schema,
    [SECTION_COUNTS_BY_CGROUP] = &counts_by_cgroup_schema,
    [SECTION_COUNTS_BY_CPU] = &counts_by_cpu_schema,
    [SECTION_COUNT_CELLS] = &count_cells_schema,
    [SECTION_PROFILE] = &profile_schema,
    [SECTION_BRANCHES] = &branches_schema,
    [SECTION_THREADS] = &threads_schema,
    [SECTION_LONGEST_WAITS] = &longest_waits_schema,
    [SECTION_DEMAND] = &demand_schema,
    [SECTION_STACKS] = &stacks_schema,
};

const Schema *section_schema(Section section) {
    return schemas[section];
}
