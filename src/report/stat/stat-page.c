/* Topdown's shares as stacked bars. */
#include <math.h>

#include "analysis/change.h"
#include "analysis/topdown.h"
#include "base/buffer.h"
#include "output/chart.h"
#include "output/page.h"
#include "report/stat/stat-write.h"

static void write_bar(const StatResult *result, size_t row, size_t side, const Layer *layers, size_t n_layers,
                      Output *out) {
    Segment segments[N_TMA_LEVEL_1];
    size_t n = 0;
    for (size_t column = 0; column < n_layers; column++) {
        double percent = (double)stat_figure(result, row, column, side)->value;
        if (percent > 0)
            segments[n++] = (Segment){layers[column], percent / 100, word_format("%.1f%%", percent)};
    }
    const char *cgroup = result->rows[row].cgroup, *reason = stat_row_reason(result, row, side);
    CLEANUP(buffer_clear) Buffer label = {0};
    out->failed |= buffer_printf(&label, "%s%s%s%s", *cgroup ? stat_cgroup_name(cgroup) : "The whole host",
                                 result->n_sides == 1 ? ""
                                 : side == BASELINE   ? ", baseline"
                                                      : ", current",
                                 reason ? ": " : "", reason ?: "") < 0;
    if (n > 0)
        chart_write_strip(label.data ?: "", segments, n, out);
    else if (reason)
        page_element(out, "p class=dim", "%s", label.data ?: "");
}

void stat_write_bars(Output *out, const StatResult *result) {
    Layer layers[N_TMA_LEVEL_1];
    size_t n_layers = MIN(result->n_columns, N_ELEMENTS(layers));
    for (unsigned column = 0; column < n_layers; column++)
        layers[column] = (Layer){result->columns[column].title, column};
    page_element(out, "h2", "Topdown: shares of pipeline slots");
    chart_write_legend(layers, n_layers, out);
    for (size_t row = 0; row < result->n_rows; row++)
        for (size_t side = 0; side < result->n_sides; side++)
            write_bar(result, row, side, layers, n_layers, out);
    for (size_t i = 0; i < texts_count(&result->remarks); i++)
        page_element(out, "p class=dim", "%s", texts_at(&result->remarks, i));
}
