#include "output/chart.h"

#include <math.h>
#include <string.h>

#include "base/buffer.h"
#include "output/markup.h"
#include "output/page.h"

#define PLOT_HEIGHT 170
#define MINOR_PLOT_HEIGHT 60
#define HEAT_ROW_HEIGHT 14
#define HEAT_MAP_HEIGHT_LIMIT 256
#define STRIP_HEIGHT 22

void chart_note(Output *out, ChartNotes *notes, Extent extent, const char *format, ...) {
    Buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    extent = (Extent){fmin(fmax(extent.start, 0), 1), fmin(fmax(extent.end, 0), 1)};
    if (buffer_vprintf(&text, format, arguments) < 0 || ARRAY_APPEND(*notes, (ChartNote){extent, text.data}) < 0) {
        buffer_clear(&text);
        out->failed = true;
    }
    va_end(arguments);
}

void axis_clear(Axis *axis) {
    ChartNotes *const lists[] = {&axis->columns, &axis->ticks, &axis->bands, &axis->marks, &axis->gaps};
    for (size_t list = 0; list < N_ELEMENTS(lists); list++) {
        for (size_t i = 0; i < lists[list]->n; i++)
            free(lists[list]->items[i].text);
        free(lists[list]->items);
    }
    *axis = (Axis){0};
}

/* The tag is left open. */
static void begin_rect(Output *out, const char *class, Extent extent, double top, double height) {
    fprintf(out->file, "<rect class=%s x=%.2f%% width=%.2f%% y=%.1f height=%.1f ", class, 100 * extent.start,
            100 * (extent.end - extent.start), top, height);
}

static void write_rect(Output *out, const char *class, Extent extent, double top, double height) {
    begin_rect(out, class, extent, top, height);
    fputs("/>", out->file);
}

static void write_label(Output *out, const char *attributes, double x, double y, const char *text) {
    char opening[128];
    snprintf(opening, sizeof opening, "text x=%.2f%% y=%.0f %s", 100 * x, y, attributes);
    page_element(out, opening, "%s", text);
}

void chart_write_legend(const Layer *layers, size_t n_layers, Output *out) {
    page_markup(out, "<ul class=legend>");
    for (const Layer *layer = layers; layer < layers + n_layers; layer++)
        page_element(out, word_format("li class=layer%u", layer->colour).text, "%s", layer->name);
    page_markup(out, "</ul>\n");
}

static void begin_plot(const Chart *chart, double height, Output *out) {
    const Axis *axis = chart->axis;
    fprintf(out->file, "<svg class=plot height=%.0f role=group aria-label=\"", height);
    markup_write_text(out->file, chart->title);
    fputs("\">", out->file);
    for (const ChartNote *gap = axis->gaps.items; gap && gap < axis->gaps.items + axis->gaps.n; gap++) {
        page_markup(out, "<g>");
        page_element(out, "title", "%s", gap->text);
        write_rect(out, "gap", gap->extent, 0, height);
        write_rect(out, "target", gap->extent, 0, height);
        page_markup(out, "</g>");
    }
}

static void write_bands(const Chart *chart, double height, Output *out) {
    const ChartNotes *bands = &chart->axis->bands;
    for (const ChartNote *band = bands->items; band && band < bands->items + bands->n; band++) {
        write_rect(out, "band", band->extent, 0, height);
        if (!chart->is_minor)
            write_label(out, "text-anchor=middle", (band->extent.start + band->extent.end) / 2, -7, band->text);
    }
}

static void end_plot(const Chart *chart, double height, Output *out) {
    const ChartNotes *ticks = &chart->axis->ticks, *marks = &chart->axis->marks;
    for (size_t i = 0; i < ticks->n; i++) {
        double x = ticks->items[i].extent.start;
        write_label(out,
                    word_format("text-anchor=%s%s",
                                x == 0   ? "start"
                                : x == 1 ? "end"
                                         : "middle",
                                i % (ticks->n / 8 + 2) ? " class=minor" : "")
                        .text,
                    x, height + 17, ticks->items[i].text);
    }
    for (size_t i = 0; i < marks->n; i++) {
        Extent extent = marks->items[i].extent;
        fprintf(out->file, "<g class=mark pointer-events=none><line x1=%.2f%% x2=%.2f%% y2=%.0f />", 100 * extent.start,
                100 * extent.start, height);
        if (extent.end > extent.start)
            write_rect(out, "lasting", extent, height + 1, 3);
        if (!chart->is_minor)
            write_label(out, extent.start < 0.03 ? "dx=3" : "dx=-3 text-anchor=end", extent.start,
                        12 + 13 * (double)(i % 3), word_format("%zu", i + 1).text);
        page_markup(out, "</g>");
    }
    page_markup(out, "</svg>\n");
    page_markup(out, "</figure>\n");
}

void axis_write_marks(const Axis *axis, Output *out) {
    page_markup(out, "<ul class=notes>");
    for (size_t i = 0; i < axis->marks.n; i++)
        page_element(out, "li", "(%zu) %s", i + 1, axis->marks.items[i].text);
    page_markup(out, "</ul>\n");
}

static const double *values_of(const Chart *chart, size_t column) {
    return &chart->values[column * chart->n_series];
}

/* Half of it is round too. */
static double round_up(double value) {
    static const double steps[] = {1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10};
    double unit = pow(10, floor(log10(value)));
    size_t i = 0;
    while (i + 1 < N_ELEMENTS(steps) && steps[i] * unit < value * (1 - 1e-9))
        i++;
    return steps[i] * unit;
}

static double find_top(const Chart *chart, bool stacked) {
    double top = chart->least_top;
    for (size_t column = 0; column < chart->axis->columns.n; column++) {
        double sum = 0;
        for (size_t i = 0; i < chart->n_series; i++)
            top = fmax(top, sum = (stacked ? sum : 0) + fmax(values_of(chart, column)[i], 0));
    }
    return round_up(top);
}

static void write_column(const Chart *chart, size_t column, double top, double height, Output *out) {
    const ChartNote *note = &chart->axis->columns.items[column];
    const double *values = values_of(chart, column);
    fputs("<g class=column><title>", out->file);
    markup_write_text(out->file, note->text);
    for (size_t i = chart->n_series; !chart->has_no_figures && i-- > 0;) {
        fprintf(out->file, "\n%s ", chart->format(values[i]).text);
        markup_write_text(out->file, chart->series[i].name);
    }
    fputs("</title>", out->file);
    double y = height;
    for (size_t i = 0; i < chart->n_series; i++) {
        double size = fmax(values[i], 0) / top * height;
        if (size >= 0.05)
            write_rect(out, word_format("layer%u", chart->series[i].colour).text, note->extent, y -= size, size);
    }
    if (isnan(values[chart->n_series - 1]) && !chart->is_minor)
        write_rect(out, "gap", note->extent, 0, height);
    write_rect(out, "target", note->extent, 0, height);
    fputs("</g>\n", out->file);
}

void chart_write_columns(const Chart *chart, Output *out) {
    double top = find_top(chart, true), height = chart->is_minor ? MINOR_PLOT_HEIGHT : PLOT_HEIGHT;
    page_markup(out, "<figure>");
    page_element(out, "figcaption", "%s", chart->title);
    if (chart->n_series > 1)
        chart_write_legend(chart->series, chart->n_series, out);
    begin_plot(chart, height, out);
    write_bands(chart, height, out);
    for (int half = 0; half <= 2; half += 1 + chart->is_minor) {
        double y = height * (1 - half / 2.0);
        fprintf(out->file, "<line x2=100%% y1=%.0f y2=%.0f />", y, y);
        write_label(out, "dx=-5 text-anchor=end", 0, y + 4, chart->format(top * half / 2).text);
    }
    for (size_t column = 0; column < chart->axis->columns.n; column++)
        write_column(chart, column, top, height, out);
    end_plot(chart, height, out);
}

void chart_write_heat_map(const Chart *chart, Output *out) {
    double top = find_top(chart, false);
    double row_height = fmin(HEAT_ROW_HEIGHT, (double)HEAT_MAP_HEIGHT_LIMIT / (double)chart->n_series);
    double height = row_height * (double)chart->n_series;
    page_markup(out, "<figure>");
    page_element(out, "figcaption", "%s; the strongest shade is %s", chart->title, chart->format(top).text);
    begin_plot(chart, height, out);
    for (size_t row = 0; row < chart->n_series; row++) {
        if (row % (size_t)ceil(HEAT_ROW_HEIGHT / row_height) == 0)
            write_label(out, "dx=-5 text-anchor=end", 0, row_height * ((double)row + 0.5) + 4, chart->series[row].name);
        for (size_t column = 0; column < chart->axis->columns.n; column++) {
            const ChartNote *note = &chart->axis->columns.items[column];
            double value = values_of(chart, column)[row];
            begin_rect(out, isnan(value) ? "gap" : "heat", note->extent, row_height * (double)row, row_height - 1);
            fprintf(out->file, "fill-opacity=%.2f>", 0.04 + 0.96 * fmax(value, 0) / top);
            page_element(out, "title", "%s\n%s %s", note->text, chart->format(value).text, chart->series[row].name);
            fputs("</rect>", out->file);
        }
    }
    end_plot(chart, height, out);
}

/* A nested svg element clips its label. */
void chart_write_strip(const char *label, const Segment *segments, size_t n_segments, Output *out) {
    page_markup(out, "<figure>");
    page_element(out, "p class=strip-label", "%s", label);
    fprintf(out->file, "<svg class=strip height=%d>", STRIP_HEIGHT);
    double start = 0;
    for (const Segment *segment = segments; segment < segments + n_segments; segment++) {
        fprintf(out->file, "<svg x=%.2f%% width=%.2f%%>", 100 * start, 100 * segment->share);
        page_element(out, "title", "%s %s", segment->figure.text, segment->layer.name);
        write_rect(out, word_format("layer%u", segment->layer.colour).text, (Extent){0, 1}, 0, STRIP_HEIGHT);
        if (segment->share >= 0.04)
            page_element(out, "text x=4 y=15", "%s %s", segment->layer.name, segment->figure.text);
        page_markup(out, "</svg>");
        start += segment->share;
    }
    page_markup(out, "</svg></figure>\n");
}
