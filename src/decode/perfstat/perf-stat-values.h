/* The values that both forms of perf stat's output have. Each parser fills its part of the line, or returns false. */
#pragma once

#include "decode/perfstat/perf-stat-line.h"

/* Digits, with an optional fraction after a point or a comma, and an optional exponent. */
bool stat_parse_number(const char *text, long double *ret);

bool stat_parse_reading(const char *text, PerfStatLine *line);
bool stat_parse_share(const char *text, PerfStatLine *line);
bool stat_parse_time(const char *text, PerfStatLine *line);
bool stat_parse_cpu_count(const char *text, PerfStatLine *line);
bool stat_parse_running(const char *time, const char *percent, PerfStatLine *line);

/* Text that is no label leaves the line covering everything. */
bool stat_parse_label(const char *label, PerfStatLine *line);

/* What a line without a count is, by the title of its metric, which it keeps. */
LineKind stat_parse_title(const char *title, bool has_value, PerfStatLine *line);

int stat_refuse_other_rows(Error *error);
