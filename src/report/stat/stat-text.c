#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "report/stat/stat-write.h"

/* perf's widths. Those of names grow here, so that a long one does not shift its row. */
#define COUNT_WIDTH 18
#define EVENT_WIDTH 32
#define CGROUP_WIDTH 16
#define METRIC_AREA_WIDTH 38
#define CELL_WIDTH 20
#define CHANGE_WIDTH 11
#define SIDE_WIDTH 8
#define FULL_COVERAGE 99.995

typedef struct Page {
    const StatResult *result;
    const Style *style;
    FILE *out;
    size_t label_width;
    size_t cgroup_width;
    size_t unit_width;
    size_t event_width;
    size_t n_blanks; /* owed before the next text, so that no line ends in blanks */
} Page;

static Page page_of(const StatResult *result, const Output *out) {
    static const size_t label_widths[] = {
        [GROUP_BY_CPU] = 6,    [GROUP_BY_CORE] = 18, [GROUP_BY_CACHE] = 22, [GROUP_BY_DIE] = 12,
        [GROUP_BY_SOCKET] = 6, [GROUP_BY_NODE] = 6,  [GROUP_ALL_CPUS] = 0,
    };
    Page page = {result, out->style, out->file, label_widths[result->grouping], CGROUP_WIDTH, 0, EVENT_WIDTH};
    for (size_t i = 0; i < result->n_rows; i++) {
        page.label_width = MAX(page.label_width, strlen(result->rows[i].cpus.label.text));
        page.cgroup_width = MAX(page.cgroup_width, text_width(stat_cgroup_name(result->rows[i].cgroup)));
    }
    for (const StatColumn *column = result->columns; column < result->columns + result->n_columns; column++)
        if (column->kind == STAT_EVENT) {
            page.unit_width = MAX(page.unit_width, text_width(column->unit));
            page.event_width = MAX(page.event_width, text_width(column->name));
        }
    return page;
}

static void put_coloured(Page *page, const char *text, const char *colour) {
    if (!*text)
        return;
    fprintf(page->out, "%*s%s%s%s", (int)page->n_blanks, "", colour, text, *colour ? page->style->reset : "");
    page->n_blanks = 0;
}

static void put(Page *page, const char *text) {
    put_coloured(page, text, "");
}

static size_t room_beside(const char *text, size_t width) {
    return width - MIN(width, text_width(text));
}

/* Both leave one blank after the field. */
static void put_left(Page *page, const char *text, size_t width) {
    put(page, text);
    page->n_blanks += room_beside(text, width) + 1;
}

static void put_right(Page *page, const char *text, size_t width, const char *colour) {
    page->n_blanks += room_beside(text, width);
    put_coloured(page, text, colour);
    page->n_blanks++;
}

static void end_line(Page *page) {
    fputc('\n', page->out);
    page->n_blanks = 0;
}

/* With NULL, the same width in blanks. */
static void put_cpus(Page *page, const StatRow *row) {
    CpuGrouping grouping = page->result->grouping;
    if (grouping != GROUP_ALL_CPUS)
        put_left(page, row ? row->cpus.label.text : "", page->label_width);
    if (grouping != GROUP_ALL_CPUS && grouping != GROUP_BY_CPU)
        put_right(page, row ? word_format("%u", row->cpus.n_cpus).text : "", 4, "");
}

static void put_cgroup(Page *page, const StatRow *row) {
    const char *name = !row ? "" : *row->cgroup ? stat_cgroup_name(row->cgroup) : "(system wide)";
    if (page->result->has_cgroups)
        put_left(page, name, page->cgroup_width);
}

static Word figure_word(const StatColumn *column, const StatFigure *figure) {
    if (column->kind == STAT_EVENT && isnan(figure->value))
        return word_format(figure->is_unsupported ? "<not supported>" : "<not counted>");
    if (isnan(figure->value))
        return word_format("n/a");
    if (column->kind == STAT_EVENT)
        return word_format("%.*Lf", column->decimals, figure->value * column->scale);
    return word_format(fabsl(figure->value) < 1e30L ? "%.*Lf%s" : "%.*Le%s", column->decimals, figure->value,
                       column->kind == STAT_SHARE ? "%" : "");
}

static const char *figure_colour(const Page *page, const StatFigure *figure) {
    return figure->is_high ? page->style->bad : isnan(figure->value) ? page->style->dim : "";
}

static Word change_word(const StatResult *result, size_t row, size_t column) {
    double change = stat_change(result, row, column);
    if (!isfinite(change))
        return word_format(isnan(change) ? "n/a" : "new");
    if (stat_changes_in_points(&result->columns[column]))
        return word_format("%+.1f", fabs(change) < 0.05 ? 0 : change);
    return word_format("%+.2f%%", fabs(change) < 0.005 ? 0 : change);
}

static void put_coverage(Page *page, double before, double after) {
    if (!(before < FULL_COVERAGE || after < FULL_COVERAGE))
        return;
    page->n_blanks++;
    if (isnan(before) || isnan(after))
        put_left(page, word_format("(%.2f%%)", fmin(before, after)).text, 0);
    else
        put_left(page, word_format("(%.2f%%, %.2f%%)", before, after).text, 0);
}

static void put_reason(Page *page, const char *reason) {
    if (!reason)
        return;
    page->n_blanks++;
    put_left(page, "#", 0);
    put_coloured(page, reason, page->style->dim);
    page->n_blanks++;
}

/* The coverage and the reasons of a column's figures, less a reason that the line above has given. */
static void put_line_end(Page *page, size_t row, size_t column, const char **said) {
    const StatResult *result = page->result;
    double coverages[STAT_SIDE_LIMIT] = {NAN, NAN};
    for (size_t side = 0; side < result->n_sides; side++) {
        const StatFigure *figure = stat_figure(result, row, column, side);
        coverages[side] = isnan(figure->value) ? NAN : figure->coverage;
    }
    put_coverage(page, coverages[0], coverages[1]);
    for (size_t side = 0; side < result->n_sides; side++) {
        const StatFigure *figure = stat_figure(result, row, column, side);
        if (figure->reason && !figure->is_idle && figure->reason != *said)
            put_reason(page, *said = figure->reason);
    }
}

static void put_metric(Page *page, size_t row, size_t column) {
    const StatResult *result = page->result;
    const StatColumn *metric = &result->columns[column];
    put_left(page, "#", 0);
    for (size_t side = 0; side < result->n_sides; side++) {
        const StatFigure *figure = stat_figure(result, row, column, side);
        if (side > 0)
            put_left(page, "->", 0);
        put_right(page, figure_word(metric, figure).text, 8, figure_colour(page, figure));
    }
    if (result->n_sides > 1)
        put_right(page, change_word(result, row, column).text, 9, "");
    put_left(page, metric->title, METRIC_AREA_WIDTH - strlen(" # ") - 9);
}

/* With NO_COLUMN, a line that holds a metric only. */
static void put_event(Page *page, size_t row, size_t column) {
    const StatResult *result = page->result;
    const StatColumn *event = column == NO_COLUMN ? NULL : &result->columns[column];
    put_cpus(page, &result->rows[row]);
    for (size_t side = 0; side < result->n_sides; side++)
        put_right(page, event ? figure_word(event, stat_figure(result, row, column, side)).text : "", COUNT_WIDTH, "");
    put_left(page, event ? event->unit : "", page->unit_width);
    put_left(page, event ? event->name : "", page->event_width);
    put_cgroup(page, &result->rows[row]);
    if (result->n_sides > 1)
        put_right(page, event ? change_word(result, row, column).text : "", CHANGE_WIDTH, "");
}

static void print_line(Page *page, size_t row, StatLine line, const char **said) {
    const StatResult *result = page->result;
    put_event(page, row, line.event);
    if (line.metric != NO_COLUMN)
        put_metric(page, row, line.metric);
    else if (!isnan(stat_current(result, row, line.event)->value))
        page->n_blanks += METRIC_AREA_WIDTH;

    *said = line.continues ? *said : NULL;
    if (line.event != NO_COLUMN)
        put_line_end(page, row, line.event, said);
    if (line.metric != NO_COLUMN && (line.event == NO_COLUMN || isnan(stat_current(result, row, line.metric)->value +
                                                                      stat_figure(result, row, line.metric, 0)->value)))
        put_line_end(page, row, line.metric, said);
    end_line(page);
}

static void print_lines(Page *page) {
    const StatResult *result = page->result;
    if (result->n_sides > 1) {
        put_cpus(page, NULL);
        put_right(page, "COUNT1", COUNT_WIDTH, page->style->bold);
        put_right(page, "COUNT2", COUNT_WIDTH, page->style->bold);
        page->n_blanks += page->unit_width + page->event_width + 2;
        put_cgroup(page, NULL);
        put_right(page, "PCT_CHANGE", CHANGE_WIDTH, page->style->bold);
        end_line(page);
    }
    const char *said = NULL;
    for (size_t row = 0; row < result->n_rows; row++)
        for (size_t i = 0; i < result->lines.n; i++)
            print_line(page, row, result->lines.items[i], &said);
}

static void begin_table_line(Page *page, const StatRow *row, const char *side) {
    put_cpus(page, row);
    page->n_blanks += page->result->has_cgroups;
    put_cgroup(page, row);
    if (page->result->n_sides > 1)
        put_left(page, side, SIDE_WIDTH);
}

static void put_cell(Page *page, const StatColumn *column, const char *text, const char *colour) {
    if (column->kind != STAT_EVENT)
        put_right(page, text, MAX((size_t)CELL_WIDTH, text_width(column->title)), colour);
}

static void print_table_row(Page *page, size_t row) {
    const StatResult *result = page->result;
    for (size_t side = 0; side < result->n_sides; side++) {
        begin_table_line(page, &result->rows[row], side == 0 ? "baseline" : "current");
        for (size_t i = 0; i < result->n_columns; i++) {
            const StatFigure *figure = stat_figure(result, row, i, side);
            put_cell(page, &result->columns[i], figure_word(&result->columns[i], figure).text,
                     figure_colour(page, figure));
        }
        put_coverage(page, stat_row_coverage(result, row, side), NAN);
        put_reason(page, stat_row_reason(result, row, side));
        end_line(page);
    }
    if (result->n_sides == 1)
        return;
    begin_table_line(page, &result->rows[row], "change");
    for (size_t i = 0; i < result->n_columns; i++)
        put_cell(page, &result->columns[i], change_word(result, row, i).text, page->style->bold);
    end_line(page);
}

void stat_write_text(Output *out, const StatResult *result) {
    Page page = page_of(result, out);
    if (!result->metrics_only) {
        print_lines(&page);
        return;
    }
    begin_table_line(&page, NULL, "");
    for (size_t i = 0; i < result->n_columns; i++)
        put_cell(&page, &result->columns[i], result->columns[i].title, out->style->bold);
    end_line(&page);
    for (size_t row = 0; row < result->n_rows; row++)
        print_table_row(&page, row);
}

void stat_print_title(const char *subject, FILE *file) {
    char escaped[1024];
    text_escape_controls(escaped, sizeof escaped, subject);
    fprintf(file, "\n Performance counter stats for '%s':\n\n", escaped);
}

void stat_print_elapsed(const StatResult *result, FILE *file) {
    fputc('\n', file);
    for (size_t side = 0; side < result->n_sides; side++) {
        uint64_t ns = result->elapsed_ns[side];
        Word seconds = word_format("%" PRIu64 ".%09" PRIu64, ns / NS_PER_SECOND, ns % NS_PER_SECOND);
        fprintf(file, "%*s ", COUNT_WIDTH, ns ? seconds.text : "n/a");
    }
    fputs("seconds time elapsed\n\n", file);
}

void stat_print_remarks(const StatResult *result, FILE *file) {
    for (size_t i = 0; i < texts_count(&result->remarks); i++)
        fprintf(file, "%s\n", texts_at(&result->remarks, i));
}
