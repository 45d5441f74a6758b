/* A StatResult in the layouts of perf stat. */
#pragma once

#include "base/json.h"
#include "query/stat.h"
#include "render/style.h"

/* As perf prints it: without the first slash, unless that is all. */
static inline const char *stat_cgroup_name(const char *path) {
    return path + (path[0] == '/' && path[1]);
}

/* A line for each event, with its metrics beside it. */
void stat_print_lines(const StatResult *result, const Style *style, FILE *out);

/* A line for each row and a column for each metric, as with --metric-only. */
void stat_print_table(const StatResult *result, const Style *style, FILE *out);

/* What perf prints before and after either. */
void stat_print_title(const char *subject, FILE *out);
void stat_print_elapsed(const StatResult *result, FILE *out);
void stat_print_remarks(const StatResult *result, FILE *out);

/* The fields of perf stat -x. `self_describing` adds a heading and the reasons. A table always has both. */
void stat_print_separated_lines(const StatResult *result, const char *separator, bool self_describing, FILE *out);
void stat_print_separated_table(const StatResult *result, const char *separator, FILE *out);

/* Rows for the CSV of a diff. */
void stat_print_comparison_csv(const StatResult *result, const char *section, FILE *out);

/* Adds `rows` and the members that go with them. */
void stat_add_json(const StatResult *result, JsonWriter *json);
