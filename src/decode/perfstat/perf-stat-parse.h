/* Parses one line of `perf stat -x`, or has perf-stat-json.c parse one of `perf stat -j`. */
#pragma once

#include "decode/perfstat/perf-stat-line.h"

/*
 * Returns a LineKind. A line that begins like a count and is none gives -EBADMSG, and one of a kind that cannot be used
 * -ENOTSUP.
 */
MUST_CHECK int perf_stat_line_parse(Slice text, PerfStatLine *ret, Error *error);

/* Even a damaged line shows the share of time that it was counted. */
bool perf_stat_line_has_percentage(Slice text);
