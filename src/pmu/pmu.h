/* A performance monitoring unit, as its folder in /sys/bus/event_source/devices describes it. */
#pragma once

#include "base/cpuset.h"
#include "pmu/event-spec.h"

typedef struct Pmu {
    char name[PMU_NAME_LIMIT];
    int fd;
    uint32_t type;
    CpuSet cpus;    /* empty for every CPU */
    unsigned slots; /* per cycle, where the driver tells */
} Pmu;

/* Returns -ENOENT if `devices_fd` has no such PMU. */
MUST_CHECK int pmu_open(int devices_fd, const char *name, Pmu *ret, Error *error);
void pmu_close(Pmu *pmu);

/* The terms of an event in events/. False if there is none that can be read. */
bool pmu_alias(const Pmu *pmu, const char *name, EventTerms *ret);

/* Places each term in the bits that format/ gives it. Returns -ENOENT for an unknown term, -ERANGE for a wide value. */
MUST_CHECK int pmu_encode(const Pmu *pmu, const EventTerms *terms, uint64_t config[static 3], Error *error);
