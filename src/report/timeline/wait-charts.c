#include <inttypes.h>
#include <math.h>

#include "analysis/blame-text.h"
#include "model/texts.h"
#include "output/chart.h"
#include "output/page.h"
#include "report/timeline/wait-history.h"
#include "window/wall-time.h"

#define N_TICKS 5
#define MARK_LIMIT 9
#define HEAT_ROW_LIMIT 32
#define GAP_BETWEEN_SIDES 0.02
#define LEAST_TOP_RATE (100.0 * NS_PER_MS)

static Word rate_format(double rate) {
    return field_format(FIELD_RUN_DELAY, rate);
}

static Word wait_format(double ns) {
    return isnan(ns) ? word_format("n/a") : field_format(FIELD_P99, ns);
}

static Extent extent_of_side(const WaitHistory *history, const WaitSide *side) {
    return history->n_sides == 1    ? (Extent){0, 1}
           : side == history->sides ? (Extent){0, 0.5 - GAP_BETWEEN_SIDES}
                                    : (Extent){0.5, 1};
}

static double place_of(const WaitHistory *history, const WaitSide *side, int64_t time_ns) {
    Extent extent = extent_of_side(history, side);
    double part = (double)(time_ns - side->span.start_ns) / (double)MAX(span_length(side->span), INT64_C(1));
    return extent.start + fmin(fmax(part, 0), 1) * (extent.end - extent.start);
}

static Extent extent_of(const WaitHistory *history, const WaitSide *side, Span span) {
    return (Extent){place_of(history, side, span.start_ns), place_of(history, side, span.end_ns)};
}

static Word time_format(const WaitSide *side, int64_t time_ns) {
    return wall_time_format_as(outline_wall_time(&side->outline, time_ns),
                               span_length(side->span) > 12 * NS_PER_HOUR ? "%m-%d %R" : "%T");
}

static void add_columns(const WaitHistory *history, const WaitSide *side, Axis *axis, Output *out) {
    int64_t recorded_until_ns = side->span.start_ns;
    for (size_t step = axis->columns.n; step < side->end_step; step++) {
        Span span = history->series.steps[step].span;
        Extent before = extent_of(history, side, (Span){recorded_until_ns, span.start_ns});
        if (before.end - before.start > 0.01)
            chart_note(out, &axis->gaps, before, "Nothing was recorded.");
        chart_note(out, &axis->columns, extent_of(history, side, span), "%s, for %s",
                   time_format(side, span.start_ns).text,
                   duration_format((int64_t)history->series.steps[step].covered_ns).text);
        recorded_until_ns = span.end_ns;
    }
}

/* The order in which they find room. */
typedef enum MarkRank {
    RANK_TOLD, /* an incident that lasts through the middle of the window */
    RANK_USERS,
    RANK_INCIDENT,
    RANK_DAEMONS,
    N_RANKS,
} MarkRank;

/* Returns how many found none. */
static size_t add_marks(const WaitHistory *history, const WaitSide *side, MarkRank rank, Axis *axis, Output *out) {
    size_t n_left_out = 0;
    int64_t wall_offset_ns = outline_wall_time(&side->outline, side->span.end_ns - 1) - (side->span.end_ns - 1);
    int64_t middle_ns = span_middle(side->window->sum->header.span);
    for (size_t i = 0; i < side->incidents.n_items; i++) {
        const Incident *incident = &side->incidents.items[i].incident;
        Span span = {incident->start_ns - wall_offset_ns,
                     incident->resolved ? incident->end_ns - wall_offset_ns : side->span.end_ns};
        if (span_overlap(span, side->span) == 0 ||
            rank != (span.start_ns <= middle_ns && middle_ns < span.end_ns ? RANK_TOLD : RANK_INCIDENT))
            continue;
        n_left_out += axis->marks.n == MARK_LIMIT;
        if (axis->marks.n < MARK_LIMIT)
            chart_note(out, &axis->marks, extent_of(history, side, span), "%s, incident %" PRIu64 ": %s",
                       time_format(side, span.start_ns).text, incident->id, incident->summary);
    }
    for (size_t i = 0; i < side->outline.n_marks; i++) {
        const Mark *mark = &side->outline.marks[i];
        if (rank != (mark->kind == MARK_USER ? RANK_USERS : RANK_DAEMONS) || mark->time_ns < side->span.start_ns ||
            mark->time_ns >= side->span.end_ns)
            continue;
        n_left_out += axis->marks.n == MARK_LIMIT;
        if (axis->marks.n < MARK_LIMIT)
            chart_note(out, &axis->marks, extent_of(history, side, (Span){mark->time_ns, mark->time_ns}),
                       "%s, mark: %s", time_format(side, mark->time_ns).text, mark->name);
    }
    return n_left_out;
}

static int compare_starts(const void *left, const void *right) {
    return COMPARE(((const ChartNote *)left)->extent.start, ((const ChartNote *)right)->extent.start);
}

static size_t make_axis(const WaitHistory *history, Axis *axis, Output *out) {
    size_t n_left_out = 0;
    for (const WaitSide *side = history->sides; side < history->sides + history->n_sides; side++) {
        add_columns(history, side, axis, out);
        chart_note(out, &axis->bands, extent_of(history, side, side->window->sum->header.span),
                   history->n_sides == 1    ? "the window"
                   : side == history->sides ? "baseline"
                                            : "current");
    }
    for (MarkRank rank = 0; rank < N_RANKS; rank++)
        for (size_t side = history->n_sides; side-- > 0;)
            n_left_out += add_marks(history, &history->sides[side], rank, axis, out);
    ARRAY_SORT(axis->marks.items, axis->marks.n, compare_starts);
    for (int i = 0; i < N_TICKS; i++) {
        double x = (double)i / (N_TICKS - 1);
        const WaitSide *side = &history->sides[x >= 0.5 ? history->n_sides - 1 : 0];
        Extent extent = extent_of_side(history, side);
        double after_ns = (x - extent.start) / (extent.end - extent.start) * (double)(span_length(side->span) - 1);
        chart_note(out, &axis->ticks, (Extent){x, x}, "%s",
                   time_format(side, side->span.start_ns + (int64_t)after_ns).text);
    }
    return n_left_out;
}

static double value_of(const Series *series, size_t line, size_t step) {
    return field_value(series->lines[line].field, series_amount(series, line, step));
}

static size_t name_layers(const WaitHistory *history, Layer *layers, Texts *names, Output *out) {
    size_t n = 0;
    if (history->request.holdup != NO_FIELD)
        layers[n++] = (Layer){fields[history->request.holdup].phrase, 0};
    for (size_t i = 0; i < history->n_causes; i++, n++) {
        CLEANUP(buffer_clear) Buffer name = {0};
        if (history->causes[i]->kind == CAUSE_SELF && history->request.scope.cgroups.n_paths != 1 &&
            !history->request.scope.own_tasks)
            out->failed |=
                buffer_printf(&name, "%s ", tree_name_of(&history->request.frame->tree, history->causes[i]->path)) < 0;
        out->failed |= cause_describe(history->causes[i], &history->request.frame->tree, &name) < 0;
        layers[n] = (Layer){texts_keep(names, name.data), (unsigned)n};
    }
    out->failed |= names->failed;
    layers[n] = (Layer){history->n_causes > 0 ? "other run delay" : "run delay", n > 0 ? COLOUR_REST : 0};
    return n + 1;
}

static void fill_layers(const WaitHistory *history, size_t step, double *values) {
    double rest = value_of(&history->series, LINE_RUN_DELAY, step);
    if (history->request.holdup != NO_FIELD)
        *values++ = value_of(&history->series, LINE_HOLDUP, step);
    for (size_t i = 0; i < history->n_causes; i++)
        rest -= fmax(*values++ = history->rates.items[step].of[i], 0);
    /* What rounding leaves is nothing. */
    *values = rest < CHARTED_CAUSE_LIMIT ? 0 : rest;
}

void wait_history_chart_causes(const WaitHistory *history, Output *out) {
    const Series *series = &history->series;
    if (series->n_steps < 2)
        return;
    CLEANUP(axis_clear) Axis axis = {0};
    CLEANUP(texts_clear) Texts names = {0};
    Layer layers[LAYER_LIMIT];
    size_t n_left_out = make_axis(history, &axis, out), n_layers = name_layers(history, layers, &names, out);
    AUTO_FREE double *values = calloc(series->n_steps * n_layers, sizeof *values);
    if ((out->failed |= !values))
        return;

    page_element(out, "h2", "The waiting of %s%s", history->request.is_of_threads ? "the chosen threads among " : "",
                 history->request.subject);
    for (size_t step = 0; step < series->n_steps; step++)
        fill_layers(history, step, &values[step * n_layers]);
    chart_write_columns(&(Chart){"Time waited in each second, summed over tasks", &axis, layers, n_layers, values,
                                 rate_format, LEAST_TOP_RATE},
                        out);

    bool has_waits = false;
    for (size_t step = 0; step < series->n_steps; step++)
        has_waits |= !isnan(values[step] = value_of(series, LINE_P99, step));
    if (has_waits)
        chart_write_columns(&(Chart){"The 99th percentile of single waits for a CPU", &axis,
                                     &(Layer){"p99", COLOUR_PLAIN}, 1, values, wait_format, NS_PER_MS,
                                     .is_minor = true},
                            out);
    axis_write_marks(&axis, out);
    if (n_left_out > 0)
        page_element(out, "p class=dim", "and %zu more", n_left_out);
}

void wait_history_chart_cpus(const WaitHistory *history, Output *out) {
    const Series *series = &history->series;
    if (series->n_steps < 2 || series->n_lines < LINE_FIRST_CPU + 2)
        return;
    size_t n_cpus = series->n_lines - LINE_FIRST_CPU, n_in_row = (n_cpus - 1) / HEAT_ROW_LIMIT + 1;
    size_t n_rows = (n_cpus - 1) / n_in_row + 1;
    CLEANUP(axis_clear) Axis axis = {0};
    make_axis(history, &axis, out);
    AUTO_FREE double *values = calloc(series->n_steps * n_rows, sizeof *values);
    if ((out->failed |= !values))
        return;

    Word names[HEAT_ROW_LIMIT];
    Layer rows[HEAT_ROW_LIMIT];
    for (size_t row = 0; row < n_rows; row++) {
        size_t first = LINE_FIRST_CPU + row * n_in_row, end = MIN(first + n_in_row, series->n_lines);
        uint32_t cpu = series->lines[first].scope.cpu;
        names[row] =
            n_in_row > 1 ? word_format("%u-%u", cpu, series->lines[end - 1].scope.cpu) : word_format("CPU %u", cpu);
        rows[row] = (Layer){names[row].text};
        for (size_t step = 0; step < series->n_steps; step++) {
            double most = NAN;
            for (size_t line = first; line < end; line++)
                most = fmax(most, value_of(series, line, step));
            values[step * n_rows + row] = most;
        }
    }
    chart_write_heat_map(&(Chart){n_in_row > 1 ? "Waiting of all tasks, on the worst CPU of each row"
                                               : "Waiting of all tasks on each CPU",
                                  &axis, rows, n_rows, values, rate_format, 5 * LEAST_TOP_RATE, .is_minor = true},
                         out);
}
