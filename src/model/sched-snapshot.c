#include "model/sched-snapshot.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/cpuset.h"

void sched_snapshot_clear(SchedSnapshot *snapshot) {
    free(snapshot->cpus);
    free(snapshot->domains);
    names_clear(&snapshot->names);
    *snapshot = (SchedSnapshot){0};
}

void sched_snapshot_reset(SchedSnapshot *snapshot) {
    names_clear(&snapshot->names);
    snapshot->n_cpus = 0;
    snapshot->n_domains = 0;
}

void sched_snapshot_swap(SchedSnapshot *a, SchedSnapshot *b) {
    SchedSnapshot kept = *a;
    *a = *b;
    *b = kept;
}

int sched_snapshot_add_cpu(SchedSnapshot *snapshot, uint64_t cpu, CpuSample **ret, Error *error) {
    if (cpu >= CPU_NUMBER_LIMIT)
        return error_set(error, ERANGE, "cpu%" PRIu64 " is past the limit of %u CPUs", cpu, CPU_NUMBER_LIMIT);
    if (snapshot->n_cpus > 0 && cpu <= snapshot->cpus[snapshot->n_cpus - 1].cpu)
        return error_set(error, EBADMSG, "cpu%" PRIu64 " follows cpu%u with no version line between them", cpu,
                         snapshot->cpus[snapshot->n_cpus - 1].cpu);
    if (ARRAY_RESERVE(snapshot->cpus, snapshot->cpu_capacity, snapshot->n_cpus + 1) < 0)
        return error_no_memory(error);
    *ret = &snapshot->cpus[snapshot->n_cpus++];
    **ret = (CpuSample){.cpu = (uint32_t)cpu, .first_domain = snapshot->n_domains};
    return 0;
}

int sched_snapshot_add_domain(SchedSnapshot *snapshot, uint64_t position, DomainSample **ret, Error *error) {
    if (snapshot->n_cpus == 0)
        return error_set(error, EBADMSG, "domain%" PRIu64 " comes before any CPU", position);
    CpuSample *cpu = &snapshot->cpus[snapshot->n_cpus - 1];
    if (position != cpu->n_domains)
        return error_set(error, EBADMSG, "domain%" PRIu64 " stands where domain%u of cpu%u should", position,
                         cpu->n_domains, cpu->cpu);
    if (position >= CPU_DOMAIN_LIMIT)
        return error_set(error, ERANGE, "cpu%u is past the limit of %u domains", cpu->cpu, CPU_DOMAIN_LIMIT);
    if (ARRAY_RESERVE(snapshot->domains, snapshot->domain_capacity, snapshot->n_domains + 1) < 0)
        return error_no_memory(error);
    cpu->n_domains++;
    *ret = &snapshot->domains[snapshot->n_domains++];
    **ret = (DomainSample){0};
    return 0;
}

static int compare_cpus(const void *cpu, const void *sample) {
    return COMPARE(*(const uint32_t *)cpu, ((const CpuSample *)sample)->cpu);
}

const CpuSample *sched_snapshot_find_cpu(const SchedSnapshot *snapshot, uint32_t cpu) {
    return snapshot->n_cpus ? bsearch(&cpu, snapshot->cpus, snapshot->n_cpus, sizeof(CpuSample), compare_cpus) : NULL;
}

int schedstat_check_version(uint64_t version, Error *error) {
    if (version < SCHEDSTAT_OLDEST_VERSION || version > SCHEDSTAT_NEWEST_VERSION)
        return error_set(error, ENOTSUP, "schedstat version %" PRIu64 " is not known; perfcmp reads versions %u to %u",
                         version, SCHEDSTAT_OLDEST_VERSION, SCHEDSTAT_NEWEST_VERSION);
    return 0;
}

bool sched_jiffies_between(const SchedSnapshot *before, const SchedSnapshot *after, uint64_t *ret) {
    if (after->jiffies >= before->jiffies) {
        *ret = after->jiffies - before->jiffies;
        return true;
    }
    *ret = (uint32_t)(after->jiffies - before->jiffies);
    return before->jiffies <= UINT32_MAX && *ret <= INT32_MAX;
}
