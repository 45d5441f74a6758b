/* One reading of /proc/schedstat, and the step from two readings to the rows of an epoch. */
#pragma once

#include "model/section-schedstat.h"

#define CPU_DOMAIN_LIMIT 64U

typedef struct DomainSample {
    Name name; /* empty before version 17 */
    Name span;
    uint32_t values[N_DOMAIN_FIELDS];
} DomainSample;

typedef struct CpuSample {
    uint32_t cpu;
    uint32_t n_domains;
    size_t first_domain;
    uint64_t values[N_SCHED_CPU_FIELDS];
} CpuSample;

/* Running totals, with CPUs in ascending order. A zeroed SchedSnapshot is empty. */
typedef struct SchedSnapshot {
    unsigned version;
    unsigned layout; /* the version that its domain lines really follow */
    uint64_t jiffies;
    CpuSample *cpus;
    size_t n_cpus;
    size_t cpu_capacity;
    DomainSample *domains;
    size_t n_domains;
    size_t domain_capacity;
    Names names;
} SchedSnapshot;

void sched_snapshot_clear(SchedSnapshot *snapshot);

/* Empties it but keeps its arrays. */
void sched_snapshot_reset(SchedSnapshot *snapshot);

void sched_snapshot_swap(SchedSnapshot *a, SchedSnapshot *b);

/* Appends a zeroed CPU, or a zeroed domain of the last CPU. Both refuse what is out of order or past a limit. */
MUST_CHECK int sched_snapshot_add_cpu(SchedSnapshot *snapshot, uint64_t cpu, CpuSample **ret, Error *error);
MUST_CHECK int sched_snapshot_add_domain(SchedSnapshot *snapshot, uint64_t position, DomainSample **ret, Error *error);

/* NULL if the snapshot lacks the CPU. */
const CpuSample *sched_snapshot_find_cpu(const SchedSnapshot *snapshot, uint32_t cpu);

static inline DomainSample *sched_snapshot_domains(const SchedSnapshot *snapshot, const CpuSample *cpu) {
    return cpu->n_domains ? snapshot->domains + cpu->first_domain : NULL;
}

/* Refuses a version that is not known, by name. */
MUST_CHECK int schedstat_check_version(uint64_t version, Error *error);

/* Allows for the wrap of a 32-bit kernel's jiffies. False if `after` is the older one. */
bool sched_jiffies_between(const SchedSnapshot *before, const SchedSnapshot *after, uint64_t *ret);

/* Two readings of one boot. */
typedef struct SchedInterval {
    const SchedSnapshot *before;
    const SchedSnapshot *after;
    uint64_t ns; /* not 0 */
    uint64_t jiffies;
    bool switched_off; /* the sysctl was seen to be 0; the counters themselves may tell so too */
} SchedInterval;

/*
 * Adds the interval to both scheduler sections. Wraps are undone. What cannot be told, because a CPU came or went,
 * domains were rebuilt, statistics were off or a counter ran backwards, is left out and booked under that cause.
 * Returns 0 or -ENOMEM.
 */
MUST_CHECK int sched_interval_add(const SchedInterval *interval, Epoch *epoch);

/* Adds the running totals themselves, as covering `ns`. Returns 0 or -ENOMEM. */
MUST_CHECK int sched_since_boot_add(const SchedSnapshot *snapshot, uint64_t ns, Epoch *epoch);
