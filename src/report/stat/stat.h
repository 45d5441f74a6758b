/* The tables of `stat` and `topdown`: figures by cgroup and group of CPUs, for one window or for two. */
#pragma once

#include "report/stat/stat-types.h"

/* Fails with -EINVAL for a name that means nothing, and with -ENODATA where there is nothing to show. */
MUST_CHECK int stat_query(const StatRequest *request, const Epoch *const *epochs, size_t n_epochs, StatResult *result,
                          Error *error);
void stat_result_clear(StatResult *result);

/*
 * An event's count in two epochs, in total or per second, of all that they counted or of the one cgroup that the
 * patterns name. NAN where it was not counted.
 */
MUST_CHECK int stat_event_counts(const Epoch *const epochs[STAT_SIDE_LIMIT], const char *const *cgroups,
                                 const char *event, bool in_total, double ret[STAT_SIDE_LIMIT], Error *error);

static inline StatFigure *stat_figure(const StatResult *result, size_t row, size_t column, size_t side) {
    return &result->figures[(row * result->n_columns + column) * result->n_sides + side];
}

static inline const StatFigure *stat_current(const StatResult *result, size_t row, size_t column) {
    return stat_figure(result, row, column, result->n_sides - 1);
}

/* True if the column's change is a difference in percentage points; otherwise it is relative, in percent. */
bool stat_changes_in_points(const StatColumn *column);

/* INFINITY from nothing to something, and NAN unless both sides have a value of the same thing. */
double stat_change(const StatResult *result, size_t row, size_t column);

/* Of a row's metrics and shares on one side: the least coverage, or NAN, and the first reason, or NULL. */
double stat_row_coverage(const StatResult *result, size_t row, size_t side);
const char *stat_row_reason(const StatResult *result, size_t row, size_t side);
