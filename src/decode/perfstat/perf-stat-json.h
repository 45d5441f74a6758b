/* One line of `perf stat -j`. */
#pragma once

#include "decode/perfstat/perf-stat-line.h"

/* Every count has this member. */
#define PERF_STAT_JSON_COUNT "\"counter-value\""
#define PERF_STAT_JSON_ADVICE "each JSON object needs one line to itself, as perf writes them"

/* For a line that begins with a brace and is within the limit. Returns what perf_stat_line_parse() does. */
MUST_CHECK int perf_stat_json_parse(Slice text, PerfStatLine *ret, Error *error);
