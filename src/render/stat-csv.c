#include <inttypes.h>
#include <math.h>

#include "render/comparison-csv.h"
#include "render/csv.h"
#include "render/stat.h"

/* Unlike a Csv, this takes any separator and quotes as little as it can, as scripts expect of perf stat -x. */
typedef struct Fields {
    const StatResult *result;
    const char *separator;
    FILE *out;
    bool in_row;
} Fields;

static void put_plain(Fields *fields, const char *text) {
    fprintf(fields->out, "%s%s", fields->in_row ? fields->separator : "", text);
    fields->in_row = true;
}

static void put_text(Fields *fields, const char *text) {
    text = text ? text : "";
    bool is_formula = csv_is_formula(text);
    if (!is_formula && !strchr(text, '"') && !strstr(text, fields->separator)) {
        put_plain(fields, text);
        return;
    }
    put_plain(fields, is_formula ? "\"'" : "\"");
    for (; *text; text++)
        fprintf(fields->out, *text == '"' ? "\"%c" : "%c", *text);
    fputc('"', fields->out);
}

static void put_number(Fields *fields, long double value, int decimals) {
    put_plain(fields, "");
    if (isfinite(value))
        fprintf(fields->out, "%.*Lf", decimals, value);
}

static void end_row(Fields *fields) {
    fputc('\n', fields->out);
    fields->in_row = false;
}

/* With NULL, the headings. */
static void put_cpus(Fields *fields, const StatRow *row) {
    CpuGrouping grouping = fields->result->grouping;
    if (grouping != GROUP_ALL_CPUS)
        put_text(fields, row ? row->cpus.label.text : cpu_grouping_name(grouping));
    if (grouping != GROUP_ALL_CPUS && grouping != GROUP_BY_CPU)
        put_plain(fields, row ? word_format("%u", row->cpus.n_cpus).text : "cpus");
}

static void put_cgroup(Fields *fields, const StatRow *row) {
    if (fields->result->has_cgroups)
        put_text(fields, row ? stat_cgroup_name(row->cgroup) : "cgroup");
}

static void put_figure(Fields *fields, size_t row, size_t column, size_t side) {
    if (column == NO_COLUMN) {
        put_plain(fields, "");
        return;
    }
    const StatColumn *about = &fields->result->columns[column];
    const StatFigure *figure = stat_figure(fields->result, row, column, side);
    if (about->kind != STAT_EVENT)
        put_number(fields, figure->value, about->kind == STAT_SHARE ? 2 : 3);
    else if (isnan(figure->value))
        put_text(fields, figure->is_unsupported ? "<not supported>" : "<not counted>");
    else
        put_number(fields, figure->value * about->scale, about->decimals);
}

static void put_running(Fields *fields, const StatFigure *figure) {
    put_plain(fields, figure ? word_format("%" PRIu64, figure->running_ns).text : "");
    /* As in perf, all of no time was counted where there was nothing to count. */
    put_number(fields, !figure ? NAN : figure->is_idle ? 100 : figure->coverage, 2);
}

/* Either column may be NO_COLUMN. */
static void print_line(Fields *fields, size_t row, size_t event, size_t metric, bool with_reason) {
    const StatResult *result = fields->result;
    const StatFigure *count = event == NO_COLUMN ? NULL : stat_current(result, row, event);
    put_cpus(fields, &result->rows[row]);
    put_figure(fields, row, event, result->n_sides - 1);
    put_text(fields, count ? result->columns[event].unit : "");
    put_text(fields, count ? result->columns[event].name : "");
    put_cgroup(fields, &result->rows[row]);
    put_running(fields, count);
    put_figure(fields, row, metric, result->n_sides - 1);
    put_text(fields, metric == NO_COLUMN ? "" : result->columns[metric].title);
    const size_t columns[] = {event, metric};
    for (size_t i = 0; i < N_ELEMENTS(columns) && result->n_sides > 1; i++) {
        put_figure(fields, row, columns[i], 0);
        put_number(fields, columns[i] == NO_COLUMN ? NAN : stat_change(result, row, columns[i]), 2);
    }
    const char *reason = count ? count->reason : NULL;
    if (with_reason)
        put_text(fields, reason || metric == NO_COLUMN ? reason : stat_current(result, row, metric)->reason);
    end_row(fields);
}

static void print_event(Fields *fields, size_t row, size_t event, bool with_reason) {
    const StatResult *result = fields->result;
    size_t unprinted = event;
    for (size_t column = 0; column < result->n_columns; column++)
        if (result->columns[column].kind != STAT_EVENT && result->columns[column].beside == event) {
            print_line(fields, row, unprinted, column, with_reason);
            unprinted = NO_COLUMN;
        }
    if (unprinted != NO_COLUMN)
        print_line(fields, row, event, NO_COLUMN, with_reason);
}

static void put_headings(Fields *fields, const char *const *headings) {
    for (; *headings; headings++)
        put_text(fields, *headings);
}

#define HEADINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

void stat_print_separated_lines(const StatResult *result, const char *separator, bool self_describing, FILE *out) {
    Fields fields = {result, separator, out};
    if (self_describing) {
        put_cpus(&fields, NULL);
        put_headings(&fields, HEADINGS("value", "unit", "event"));
        put_cgroup(&fields, NULL);
        put_headings(&fields, HEADINGS("running_ns", "coverage", "metric_value", "metric"));
        if (result->n_sides > 1)
            put_headings(&fields, HEADINGS("baseline_value", "change", "baseline_metric_value", "metric_change"));
        put_text(&fields, "reason");
        end_row(&fields);
    }
    for (size_t row = 0; row < result->n_rows; row++) {
        for (size_t column = 0; column < result->n_columns; column++)
            if (result->columns[column].kind == STAT_EVENT)
                print_event(&fields, row, column, self_describing);
        print_event(&fields, row, NO_COLUMN, self_describing);
    }
}

/* The side after the last stands for the change. */
static void print_table_line(Fields *fields, size_t row, size_t side) {
    static const char *const side_names[] = {"baseline", "current", "change"};
    const StatResult *result = fields->result;
    bool is_change = side == result->n_sides;
    put_cpus(fields, &result->rows[row]);
    put_cgroup(fields, &result->rows[row]);
    if (result->n_sides > 1)
        put_text(fields, side_names[MIN(side, N_ELEMENTS(side_names) - 1)]);
    for (size_t column = 0; column < result->n_columns; column++) {
        if (result->columns[column].kind == STAT_EVENT)
            continue;
        if (is_change)
            put_number(fields, stat_change(result, row, column), 2);
        else
            put_figure(fields, row, column, side);
    }
    put_number(fields, is_change ? NAN : stat_row_coverage(result, row, side), 2);
    put_text(fields, is_change ? "" : stat_row_reason(result, row, side));
    end_row(fields);
}

void stat_print_separated_table(const StatResult *result, const char *separator, FILE *out) {
    Fields fields = {result, separator, out};
    put_cpus(&fields, NULL);
    put_cgroup(&fields, NULL);
    if (result->n_sides > 1)
        put_text(&fields, "window");
    for (const StatColumn *column = result->columns; column < result->columns + result->n_columns; column++)
        if (column->kind != STAT_EVENT)
            put_text(&fields, column->kind == STAT_SHARE ? column->name : column->title);
    put_headings(&fields, HEADINGS("coverage", "reason"));
    end_row(&fields);
    for (size_t row = 0; row < result->n_rows; row++)
        for (size_t side = 0; side < result->n_sides + (result->n_sides > 1); side++)
            print_table_line(&fields, row, side);
}

void stat_print_comparison_csv(const StatResult *result, const char *section, FILE *out) {
    for (size_t row = 0; row < result->n_rows; row++)
        for (size_t column = 0; column < result->n_columns; column++) {
            /* Times stay in nanoseconds. */
            const StatColumn *about = &result->columns[column];
            double scale = about->kind == STAT_EVENT && strcasecmp(about->unit, "msec") != 0 ? about->scale : 1;
            ComparedFigure figure = {
                .section = section,
                .scope = *result->rows[row].cgroup ? result->rows[row].cgroup : "all",
                .domain = about->pmu,
                .field = about->name,
                .baseline = stat_figure(result, row, column, 0)->value * scale,
                .current = stat_current(result, row, column)->value * scale,
            };
            figure.percent_change = stat_change(result, row, column);
            if (stat_changes_in_points(about))
                figure.percent_change *= 100 / (double)figure.baseline;
            comparison_csv_row(out, &figure);
        }
}
