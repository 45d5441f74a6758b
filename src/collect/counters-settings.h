/* The [counters] section of the configuration. */
#pragma once

#include "format/settings.h"
#include "metric/plan.h"

enum {
    COUNTERS_EVENTS,
    COUNTERS_METRICS,
    COUNTERS_TOPDOWN_LEVEL,
    COUNTERS_PMU_EVENTS,
    COUNTERS_BUDGET,
    COUNTERS_PART_TIME,
    COUNTERS_NOHZ_FULL,
};

extern const SettingsSection counters_settings;

/* What these settings mean on this host, as it is now. */
MUST_CHECK int counters_plan(const SettingsBlock *block, Plan *ret, Error *error);
