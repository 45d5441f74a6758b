#include "output/flame-graph.h"

#include <math.h>
#include <string.h>

#include "base/packed-bytes.h"
#include "output/markup.h"
#include "output/page.h"

#define ROW_HEIGHT 18
#define TOP_MARGIN 64
/* Of the whole. It grows until the frames are few enough. */
#define NARROWEST_SHARE 0.0002
#define FILE_FRAME_LIMIT 50000
#define PAGE_FRAME_LIMIT 2000
#define N_WARM_SHADES 5
#define N_CHANGE_SHADES 4

typedef struct Painter {
    const FlameGraph *graph;
    FILE *file;
    double total;
    double narrowest;
    size_t n_rows;
    size_t n_frames;
} Painter;

/* A change is as strong as its share of the frame, and pale where the samples are too few to tell. */
static Word change_class(const Painter *painter, const Weights *weights) {
    double before = painter->graph->baseline_scale * weights->period[BASELINE], after = weights->period[CURRENT];
    double change = (after - before) / fmax(before, after);
    double sureness = fmin(fabs(change) * sqrt(weights->samples[BASELINE] + weights->samples[CURRENT]) / 4, 1);
    double shade = ceil(N_CHANGE_SHADES * fabs(change) * sureness * sureness - 0.2);
    return shade > 0 ? word_format("%s%.0f", change > 0 ? "more" : "less", shade) : (Word){"same"};
}

static Word frame_class(const Painter *painter, const Bundle *bundle) {
    if (painter->graph->baseline_scale > 0)
        return change_class(painter, &bundle->weights);
    if (!bundle->frame || bundle->frame->level == CODE_UNKNOWN)
        return (Word){"same"};
    const char *label = bundle->frame->label;
    return bundle->frame->level == CODE_KERNEL
               ? (Word){"kernel"}
               : word_format("warm%u", (unsigned)(stable_hash(label, strlen(label), 0) % N_WARM_SHADES));
}

/* A nested svg element clips its label. */
static void write_frame(const Painter *painter, const Bundle *bundle, double start) {
    FILE *file = painter->file;
    const Weights *weights = &bundle->weights;
    const char *label = bundle->frame ? bundle->frame->label : "all";
    double percent = 100 * weights->period[CURRENT] / painter->total;
    fprintf(file, "<svg class=\"frame %s\" x=\"%.4f%%\" y=\"%zu\" width=\"%.4f%%\" height=\"%d\"><title>",
            frame_class(painter, bundle).text, 100 * start / painter->total, bundle->depth * ROW_HEIGHT, percent,
            ROW_HEIGHT);
    markup_write_text(file, label);
    fprintf(file, " (%.0f samples, %.2f%%", weights->samples[CURRENT], percent);
    double before = painter->graph->baseline_scale * weights->period[BASELINE];
    if (before > 0)
        fprintf(file, ", %+.0f%% on the baseline", 100 * (weights->period[CURRENT] / before - 1));
    else if (painter->graph->baseline_scale > 0)
        fputs(", new", file);
    fputs(")</title><rect width=\"100%\" height=\"100%\"/><text x=\"4\" y=\"13\">", file);
    markup_write_text(file, label);
    fputs("</text></svg>\n", file);
}

/* Without a file, it only counts. */
static int paint(Painter *painter, const Bundle *bundle, double start) {
    if (!(bundle->weights.period[CURRENT] > painter->narrowest))
        return 0;
    painter->n_rows = MAX(painter->n_rows, bundle->depth + 1);
    painter->n_frames++;
    if (painter->file)
        write_frame(painter, bundle, start);
    CLEANUP(bundles_clear) Bundles callees = {0};
    int r = bundle_split(painter->graph->paths, bundle, &callees);
    for (size_t i = 0; r == 0 && i < callees.n; i++) {
        r = paint(painter, &callees.items[i], start);
        start += callees.items[i].weights.period[CURRENT];
    }
    return r;
}

static int measure(const FlameGraph *graph, const Bundle *all, size_t frame_limit, Painter *ret) {
    double total = all->weights.period[CURRENT];
    *ret = (Painter){.narrowest = NARROWEST_SHARE * total / 2};
    do {
        *ret = (Painter){graph, .total = total, .narrowest = 2 * ret->narrowest};
        if (paint(ret, all, 0) < 0)
            return -ENOMEM;
    } while (ret->n_frames > frame_limit);
    return 0;
}

static void write_controls(const FlameGraph *graph, FILE *file) {
    fprintf(file,
            "<label xmlns=\"http://www.w3.org/1999/xhtml\"><input type=\"search\" placeholder=\"Search\"/> "
            "<output>Click a frame to zoom.%s</output></label>",
            graph->baseline_scale > 0 ? " Red gained CPU time, and blue lost it." : "");
}

int flame_graph_write(const FlameGraph *graph, FILE *file) {
    Bundle all = bundle_of(graph->paths->paths.items, graph->paths->paths.n);
    Painter painter;
    if (measure(graph, &all, FILE_FRAME_LIMIT, &painter) < 0)
        return -ENOMEM;
    fprintf(file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flame-graph\" width=\"100%%\" height=\"%zu\">\n"
            "<style>%s</style>\n<rect class=\"page\" width=\"100%%\" height=\"100%%\"/>\n"
            "<text class=\"heading\" x=\"4\" y=\"20\">",
            TOP_MARGIN + (painter.n_rows + 1) * ROW_HEIGHT, asset_text("flame-graph.css"));
    markup_write_text(file, graph->title);
    fputs("</text>\n<foreignObject x=\"4\" y=\"30\" width=\"99%\" height=\"30\">", file);
    write_controls(graph, file);
    fprintf(file, "</foreignObject>\n<svg class=\"frames\" y=\"%d\">\n", TOP_MARGIN);
    painter.file = file;
    if (paint(&painter, &all, 0) < 0)
        return -ENOMEM;
    fprintf(file, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", asset_text("flame-graph.js"));
    return 0;
}

void flame_graph_add_to_page(const FlameGraph *graph, Output *out) {
    Bundle all = bundle_of(graph->paths->paths.items, graph->paths->paths.n);
    Painter painter;
    out->failed |= measure(graph, &all, PAGE_FRAME_LIMIT, &painter) < 0;
    page_markup(out, "<figure class=flame-graph>");
    write_controls(graph, out->file);
    fprintf(out->file, "<svg width=100%% height=%zu>\n", painter.n_rows * ROW_HEIGHT);
    painter.file = out->file;
    out->failed |= paint(&painter, &all, 0) < 0;
    page_markup(out, "</svg></figure>\n");
}
