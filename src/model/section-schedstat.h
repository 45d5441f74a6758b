/* The counters of /proc/schedstat, by CPU and by scheduling domain. Each row knows how much time it covers. */
#pragma once

#include "base/cpuset.h"
#include "model/epoch.h"

#define SCHEDSTAT_OLDEST_VERSION 15U
#define SCHEDSTAT_NEWEST_VERSION 17U

/* SECTION_SCHED_CPUS, by CPU. The fields are in the kernel's order. */
enum {
    /* Events: 32 bits wide, and counted only while kernel.sched_schedstats is on. */
    SCHED_YLD_COUNT,
    SCHED_ARRAY_EXP,
    SCHED_SCHED_COUNT,
    SCHED_SCHED_GOIDLE,
    SCHED_TTWU_COUNT,
    SCHED_TTWU_LOCAL,
    /* Times: always counted. */
    SCHED_RQ_CPU_TIME,
    SCHED_RUN_DELAY,
    SCHED_PCOUNT,
    N_SCHED_CPU_FIELDS,

    SCHED_EVENTS_COVERED_NS = N_SCHED_CPU_FIELDS,
    SCHED_TIMES_COVERED_NS,
    /* Time that was left out, by cause. */
    SCHED_OFFLINE_NS, /* the CPU came or went */
    SCHED_SWITCHED_OFF_NS,
    SCHED_REBUILT_NS, /* its domains' counters started again */
    SCHED_BACKWARDS_NS,
    /* Booked on one row of each epoch, so that the column's total is the length of the window. */
    SCHED_ELAPSED_JIFFIES,
    N_SCHED_CPU_VALUES,
};
extern const Schema sched_cpus_schema;

/* The state that a CPU was in when it balanced its load. */
typedef enum BalanceKind {
    BALANCE_BUSY,
    BALANCE_IDLE,
    BALANCE_NEWIDLE,
    N_BALANCE_KINDS,
} BalanceKind;

/* A domain has these for each BalanceKind. */
enum {
    LB_COUNT,
    LB_BALANCED,
    LB_FAILED,
    LB_IMBALANCE, /* up to version 16; the next four replace it */
    LB_IMBALANCE_LOAD,
    LB_IMBALANCE_UTIL,
    LB_IMBALANCE_TASK,
    LB_IMBALANCE_MISFIT,
    LB_GAINED,
    LB_HOT_GAINED,
    LB_NOBUSYQ,
    LB_NOBUSYG,
    N_LB_FIELDS,
};

#define DOMAIN_LB_FIELD(kind, field) ((size_t)(kind)*N_LB_FIELDS + (field))

/* SECTION_SCHED_DOMAINS */
enum {
    DOMAIN_KEY_CPU,
    DOMAIN_KEY_NAME, /* empty where a file does not tell */
    DOMAIN_KEY_SPAN, /* a list of CPUs; empty where a file does not tell */
    /* Tells levels of one name apart, from 0 for the narrowest, alike on all CPUs. */
    DOMAIN_KEY_RANK,
    DOMAIN_KEY_POSITION, /* the number on its line, which a level need not have on every CPU */
    DOMAIN_KEY_LAYOUT,   /* the version whose fields it has */
    N_DOMAIN_KEYS,
};
enum {
    DOMAIN_ALB_COUNT = N_BALANCE_KINDS * N_LB_FIELDS,
    DOMAIN_SBE_COUNT = DOMAIN_ALB_COUNT + 3,
    DOMAIN_SBF_COUNT = DOMAIN_SBE_COUNT + 3,
    DOMAIN_TTWU_WAKE_REMOTE = DOMAIN_SBF_COUNT + 3,
    N_DOMAIN_FIELDS = DOMAIN_TTWU_WAKE_REMOTE + 3,

    DOMAIN_COVERED_NS = N_DOMAIN_FIELDS,
    DOMAIN_COVERED_JIFFIES,
    N_DOMAIN_VALUES,
};
extern const Schema sched_domains_schema;

/* The fields of a version's domain lines, in the order in which it prints them. */
typedef struct DomainLayout {
    uint8_t fields[N_DOMAIN_FIELDS];
    size_t n_fields;
} DomainLayout;

DomainLayout domain_layout(unsigned version);

/* The kind whose fields come at this place, from 0, in a version's domain lines. */
BalanceKind domain_layout_kind(unsigned version, unsigned place);

bool domain_layout_has(unsigned version, size_t field);
bool domain_field_is_imbalance(size_t field);

/* Adds the CPUs that were online for some of the time. Returns 0 or -ENOMEM. */
MUST_CHECK int sched_add_online_cpus(const Epoch *epoch, CpuSet *cpus);
