/* A flame graph in SVG, with the outermost frames at the top. It reads without script, and zooms and searches with it.
 */
#pragma once

#include "analysis/call-paths.h"

typedef struct FlameGraph {
    CallPaths *paths; /* whose side CURRENT gives the widths */
    const char *title;
    /* If not 0, frames are coloured by their change from the side BASELINE, whose periods count this many times. */
    double baseline_scale;
} FlameGraph;

/* As a file of its own. Returns 0 or -ENOMEM. */
MUST_CHECK int flame_graph_write(const FlameGraph *graph, FILE *file);
