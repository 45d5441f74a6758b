#include <math.h>

#include "report/stat/stat-write.h"

static const char *or_null(const char *text) {
    return *text ? text : NULL;
}

/* Times stay in nanoseconds, and counts stay whole. */
static void add_figure(JsonWriter *json, const StatColumn *column, const StatFigure *figure) {
    bool measured = !isnan(figure->value);
    if (column->kind == STAT_EVENT && (column->scale == 1 || column->is_time))
        json_add_measured(json, "value", measured, measured ? (uint64_t)figure->value : 0);
    else
        json_add_double(json, "value", (double)figure->value * column->scale);
    json_add_double(json, "coverage", measured ? figure->coverage : NAN);
    json_add_string(json, "reason", figure->reason);
}

static void add_figures(JsonWriter *json, const StatResult *result, size_t row, StatKind kind) {
    json_open_array(json, kind == STAT_EVENT ? "events" : "metrics");
    for (size_t i = 0; i < result->n_columns; i++) {
        const StatColumn *column = &result->columns[i];
        if (column->kind != kind)
            continue;
        json_open_object(json, NULL);
        json_add_string(json, kind == STAT_EVENT ? "event" : "metric", column->name);
        json_add_string(json, "pmu", or_null(column->pmu));
        json_add_string(json, "unit", column->is_time ? "ns" : column->unit);
        add_figure(json, column, stat_current(result, row, i));
        if (result->n_sides > 1) {
            json_open_object(json, "baseline");
            add_figure(json, column, stat_figure(result, row, i, 0));
            json_close(json);
            json_add_double(json, "change", stat_change(result, row, i));
        }
        json_close(json);
    }
    json_close(json);
}

static void add_shares(JsonWriter *json, const StatResult *result, size_t row, size_t side) {
    for (size_t i = 0; i < result->n_columns; i++)
        json_add_double(json, result->columns[i].name, (double)stat_figure(result, row, i, side)->value);
    json_add_double(json, "coverage", stat_row_coverage(result, row, side));
    json_add_string(json, "reason", stat_row_reason(result, row, side));
}

static void add_topdown(JsonWriter *json, const StatResult *result, size_t row) {
    add_shares(json, result, row, result->n_sides - 1);
    if (result->n_sides == 1)
        return;
    json_open_object(json, "baseline");
    add_shares(json, result, row, 0);
    json_close(json);
    json_open_object(json, "change");
    for (size_t i = 0; i < result->n_columns; i++)
        json_add_double(json, result->columns[i].name, stat_change(result, row, i));
    json_close(json);
}

void stat_write_json(Output *out, const StatResult *result) {
    JsonWriter *json = &out->json;
    json_open_array(json, "rows");
    for (size_t i = 0; i < result->n_rows; i++) {
        const StatRow *row = &result->rows[i];
        json_open_object(json, NULL);
        json_add_string(json, "label", result->grouping == GROUP_ALL_CPUS ? "all" : row->cpus.label.text);
        json_add_measured(json, "cpus", row->cpus.n_cpus > 0, row->cpus.n_cpus);
        json_add_string(json, "cgroup", or_null(row->cgroup));
        if (result->n_columns > 0 && result->columns[0].kind == STAT_SHARE) {
            add_topdown(json, result, i);
        } else {
            add_figures(json, result, i, STAT_EVENT);
            add_figures(json, result, i, STAT_METRIC);
        }
        json_close_row(json);
    }
    json_close(json);

    uint64_t elapsed_ns = result->elapsed_ns[result->n_sides - 1];
    json_add_measured(json, "elapsed_ns", elapsed_ns > 0, elapsed_ns);
    json_open_array(json, "remarks");
    for (size_t i = 0; i < texts_count(&result->remarks); i++)
        json_add_string(json, NULL, texts_at(&result->remarks, i));
    json_close(json);
}
