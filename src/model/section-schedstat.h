/* The counters of /proc/schedstat, by CPU and by scheduling domain. */
#pragma once

#include "model/epoch.h"

/* SECTION_SCHED_CPUS. The first six fields move only while kernel.sched_schedstats is on, so they have own coverage. */
enum {
    SCHED_YLD_COUNT,
    SCHED_ARRAY_EXP,
    SCHED_SCHED_COUNT,
    SCHED_SCHED_GOIDLE,
    SCHED_TTWU_COUNT,
    SCHED_TTWU_LOCAL,
    SCHED_RQ_CPU_TIME,
    SCHED_RUN_DELAY,
    SCHED_PCOUNT,
    SCHED_EVENTS_COVERED_NS,
    SCHED_TIMES_COVERED_NS,
    N_SCHED_CPU_VALUES,
};
extern const Schema sched_cpus_schema;

/* SECTION_SCHED_DOMAINS */
enum {
    DOMAIN_KEY_CPU,
    DOMAIN_KEY_NAME,
    DOMAIN_KEY_SPAN
};
enum {
    DOMAIN_COVERED_NS
};
extern const Schema sched_domains_schema;
