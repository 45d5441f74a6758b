#include "model/section-schedstat.h"

static const KeyColumn cpu_keys[] = {{"cpu", KEY_CPU}};
static const ValueColumn cpu_values[N_SCHED_CPU_VALUES] = {
    {"yld_count", MERGE_SUM},         {"array_exp", MERGE_SUM},        {"sched_count", MERGE_SUM},
    {"sched_goidle", MERGE_SUM},      {"ttwu_count", MERGE_SUM},       {"ttwu_local", MERGE_SUM},
    {"rq_cpu_time", MERGE_SUM},       {"run_delay", MERGE_SUM},        {"pcount", MERGE_SUM},
    {"events_covered_ns", MERGE_SUM}, {"times_covered_ns", MERGE_SUM},
};
const Schema sched_cpus_schema = {.name = "sched_cpus", SCHEMA_COLUMNS(cpu_keys, cpu_values)};

static const KeyColumn domain_keys[] = {{"cpu", KEY_CPU}, {"name", KEY_NAME}, {"span", KEY_NAME}};
static const ValueColumn domain_values[] = {{"covered_ns", MERGE_SUM}};
const Schema sched_domains_schema = {.name = "sched_domains", SCHEMA_COLUMNS(domain_keys, domain_values)};
