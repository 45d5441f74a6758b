/* The State of io.perfcmp.Counters, as text. */
#pragma once

#include "base/json.h"
#include "render/style.h"

/* One line on who has the PMU. */
void counters_print_pause(json_object *state, FILE *out);

/* Each event and when it is counted, then what reading costs. */
MUST_CHECK int counters_print_events(json_object *state, const Style *style, FILE *out, Error *error);
