/* The scheduler sections, from /proc/schedstat, or as far as the hook's SECTION_CPUS can stand in for it. */
#pragma once

#include "collect/collector.h"

extern const Collector schedstat_collector;
