/* A flame graph in SVG, with the outermost frames at the top. It reads without script, and zooms and searches with it.
 */
#pragma once

#include "analysis/call-paths.h"
#include "output/output.h"

typedef struct FlameGraph {
    const CallPaths *paths; /* whose side CURRENT gives the widths; their order changes */
    const char *title;      /* of a file */
    /* If not 0, frames are coloured by their change from the side BASELINE, whose periods count this many times. */
    double baseline_scale;
} FlameGraph;

/* As a file of its own. Returns 0 or -ENOMEM. */
MUST_CHECK int flame_graph_write(const FlameGraph *graph, FILE *file);

void flame_graph_add_to_page(const FlameGraph *graph, Output *out);
