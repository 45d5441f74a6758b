/* Where a CPU sits, from sysfs. */
#pragma once

#include "model/section-facts.h"

typedef struct CpuPlace {
    uint32_t keys[N_TOPOLOGY_KEYS];
} CpuPlace;

/* What cannot be read is TOPOLOGY_UNKNOWN. */
CpuPlace cpu_place_read(uint32_t cpu);
