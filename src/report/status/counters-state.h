/* The State of io.perfcmp.Counters, as text. */
#pragma once

#include "output/output.h"

/* In text, whether the counters run or the PMU is lent out, and optionally how each event is counted. */
void counters_show(Output *out, json_object *state, bool with_events);
