#include "analysis/change.h"
#include "output/comparison-csv.h"
#include "output/result.h"
#include "report/stat/stat-write.h"

static void add_cpus(Result *table, const StatResult *result, size_t row) {
    const CpuGroup *cpus = &result->rows[row].cpus;
    if (result->grouping != GROUP_ALL_CPUS)
        result_add(table, (Column){cpu_grouping_name(result->grouping)}, cell_text(cpus->label.text));
    if (result->grouping != GROUP_ALL_CPUS && result->grouping != GROUP_BY_CPU)
        result_add(table, (Column){"cpus"}, cell_count(cpus->n_cpus));
}

static void add_cgroup(Result *table, const StatResult *result, size_t row) {
    if (result->has_cgroups)
        result_add(table, (Column){"cgroup"}, cell_text(stat_cgroup_name(result->rows[row].cgroup)));
}

/* The side after the last stands for the change. */
static Cell figure_cell(const StatResult *result, size_t row, size_t column, size_t side) {
    if (column == NO_COLUMN)
        return cell_missing(NULL);
    if (side == result->n_sides)
        return cell_real(stat_change(result, row, column), 2);
    const StatColumn *about = &result->columns[column];
    const StatFigure *figure = stat_figure(result, row, column, side);
    if (about->kind != STAT_EVENT)
        return cell_real(figure->value, about->kind == STAT_SHARE ? 2 : 3);
    if (isnan(figure->value))
        return cell_text(figure->is_unsupported ? "<not supported>" : "<not counted>");
    return cell_real(figure->value * about->scale, about->decimals);
}

static void add_line(Result *table, const StatResult *result, size_t row, StatLine line, bool with_reason) {
    size_t current = result->n_sides - 1;
    const StatFigure *count = line.event == NO_COLUMN ? NULL : stat_current(result, row, line.event);
    const StatFigure *metric = line.metric == NO_COLUMN ? NULL : stat_current(result, row, line.metric);
    add_cpus(table, result, row);
    result_add(table, (Column){"value"}, figure_cell(result, row, line.event, current));
    result_add(table, (Column){"unit"}, cell_text(count ? result->columns[line.event].unit : NULL));
    result_add(table, (Column){"event"}, cell_text(count ? result->columns[line.event].name : NULL));
    add_cgroup(table, result, row);
    result_add(table, (Column){"running_ns"}, count ? cell_count(count->running_ns) : cell_missing(NULL));
    /* As in perf, all of no time was counted where there was nothing to count. */
    result_add(table, (Column){"coverage"}, cell_real(!count ? NAN : count->is_idle ? 100 : count->coverage, 2));
    result_add(table, (Column){"metric_value"}, figure_cell(result, row, line.metric, current));
    result_add(table, (Column){"metric"}, cell_text(metric ? result->columns[line.metric].title : NULL));
    if (result->n_sides > 1) {
        result_add(table, (Column){"baseline_value"}, figure_cell(result, row, line.event, 0));
        result_add(table, (Column){"change"}, figure_cell(result, row, line.event, current + 1));
        result_add(table, (Column){"baseline_metric_value"}, figure_cell(result, row, line.metric, 0));
        result_add(table, (Column){"metric_change"}, figure_cell(result, row, line.metric, current + 1));
    }
    if (with_reason)
        result_add(table, (Column){"reason"},
                   cell_text(count && count->reason ? count->reason
                             : metric               ? metric->reason
                                                    : NULL));
}

static void add_metrics(Result *table, const StatResult *result, size_t row, size_t side) {
    bool is_change = side == result->n_sides;
    add_cpus(table, result, row);
    add_cgroup(table, result, row);
    if (result->n_sides > 1)
        result_add(table, (Column){"window"}, cell_text(is_change ? "change" : side == 0 ? "baseline" : "current"));
    for (size_t i = 0; i < result->n_columns; i++) {
        const StatColumn *column = &result->columns[i];
        if (column->kind != STAT_EVENT)
            result_add(table, (Column){column->kind == STAT_SHARE ? column->name : column->title},
                       figure_cell(result, row, i, side));
    }
    result_add(table, (Column){"coverage"}, cell_real(is_change ? NAN : stat_row_coverage(result, row, side), 2));
    result_add(table, (Column){"reason"}, cell_text(is_change ? NULL : stat_row_reason(result, row, side)));
}

void stat_write_csv(Output *out, const StatResult *result) {
    Result table = {out};
    bool with_reason = !out->csv_headed;
    size_t n_lines = result->metrics_only ? result->n_sides + (result->n_sides > 1) : result->lines.n;
    if (n_lines == 0) {
        result_heading(&table);
        add_line(&table, result, 0, (StatLine){NO_COLUMN, NO_COLUMN}, with_reason);
    }
    for (size_t row = 0; row < result->n_rows; row++)
        for (size_t i = 0; i < n_lines; i++) {
            result_row(&table);
            if (result->metrics_only)
                add_metrics(&table, result, row, i);
            else
                add_line(&table, result, row, result->lines.items[i], with_reason);
        }
    result_end(&table);
}

void stat_write_comparison(Output *out, const StatResult *result, const char *section) {
    for (size_t row = 0; row < result->n_rows; row++)
        for (size_t column = 0; column < result->n_columns; column++) {
            const StatColumn *about = &result->columns[column];
            double scale = about->is_time ? 1 : about->scale;
            ComparedFigure figure = {
                .section = section,
                .scope = *result->rows[row].cgroup ? result->rows[row].cgroup : "all",
                .domain = about->pmu,
                .field = about->name,
                .baseline = stat_figure(result, row, column, 0)->value * scale,
                .current = stat_current(result, row, column)->value * scale,
                .percent_change = stat_change(result, row, column),
            };
            if (stat_changes_in_points(about))
                figure.percent_change =
                    isnan(figure.percent_change) ? NAN : change_percent(figure.baseline, figure.current);
            comparison_row(out, &figure);
        }
}
