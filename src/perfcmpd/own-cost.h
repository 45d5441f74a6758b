/* What the daemon itself costs, over all its processes. */
#pragma once

#include "base/json.h"

/* Adds "cpu_time_ns" and "resident_bytes"; null where /proc hides the opener. */
void own_cost_add_json(pid_t opener, JsonWriter *status);
