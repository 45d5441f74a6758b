/* Fills SECTION_CGROUP_INFO for the cgroups that the other collectors put in the epoch, so it samples last. */
#pragma once

#include "collect/collector.h"

extern const Collector cgroup_info_collector;
