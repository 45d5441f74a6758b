/* Sets of CPU numbers, as wide as their highest member. A zeroed CpuSet is empty. */
#pragma once

#include "base/error.h"

/* Eight times the most that Linux can be configured for. */
#define CPU_NUMBER_LIMIT 65536U

/* The file is absent, empty or says "(null)" where there are none. */
#define NOHZ_FULL_CPUS "/sys/devices/system/cpu/nohz_full"

typedef struct CpuSet {
    uint64_t *words;
    size_t n_words;
} CpuSet;

void cpuset_clear(CpuSet *set);

/* Returns 0, -ERANGE from CPU_NUMBER_LIMIT on, or -ENOMEM. */
MUST_CHECK int cpuset_add(CpuSet *set, uint32_t cpu);
bool cpuset_has(const CpuSet *set, uint32_t cpu);
size_t cpuset_count(const CpuSet *set);
bool cpuset_equal(const CpuSet *a, const CpuSet *b);

/* The lowest member from `cpu` on, or CPU_NUMBER_LIMIT. */
uint32_t cpuset_next(const CpuSet *set, uint32_t cpu);

#define CPUSET_FOREACH(cpu, set) \
    for (uint32_t cpu = cpuset_next((set), 0); (cpu) < CPU_NUMBER_LIMIT; (cpu) = cpuset_next((set), (cpu) + 1))

/* Replaces the set with a list such as `0-3,8`. An empty list is an empty set. */
MUST_CHECK int cpuset_parse(CpuSet *set, const char *list, Error *error);

/* Replaces the set with the list in a sysfs file. */
MUST_CHECK int cpuset_read(CpuSet *set, const char *path, Error *error);

/* Returns a list such as `0-3,8`, or NULL without memory. */
char *cpuset_format(const CpuSet *set);
