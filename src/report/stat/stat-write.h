/* A StatResult in the layouts of perf stat. */
#pragma once

#include "output/output.h"
#include "report/stat/stat.h"

/* As perf prints it: without the first slash, unless that is all. */
static inline const char *stat_cgroup_name(const char *path) {
    return path + (path[0] == '/' && path[1]);
}

/* A line for each event, with its metrics beside it; or for metrics only, a line for each row and a column for each. */
void stat_write_text(Output *out, const StatResult *result);

/* What perf prints before and after that. */
void stat_print_title(const char *subject, FILE *file);
void stat_print_elapsed(const StatResult *result, FILE *file);
void stat_print_remarks(const StatResult *result, FILE *file);

/* The fields of perf stat -x, for an output with a separator. Reasons come with a heading. */
void stat_write_csv(Output *out, const StatResult *result);

/* A part of a page, for the first level of topdown. */
void stat_write_bars(Output *out, const StatResult *result);

/* Rows for the CSV of a diff. */
void stat_write_comparison(Output *out, const StatResult *result, const char *section);

/* Adds `rows` and the members that go with them. */
void stat_write_json(Output *out, const StatResult *result);
