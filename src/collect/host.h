/* What the host is like: SECTION_FACTS and SECTION_TOPOLOGY. */
#pragma once

#include "collect/collector.h"

extern const Collector host_collector;
