/*
 * A page's charts, in SVG. Places along their width run from 0 to 1, so they fit any screen without shrinking their
 * text. Each part has its figures as a title, and no meaning rests on colour alone.
 */
#pragma once

#include "base/array.h"
#include "base/quantity.h"
#include "output/output.h"

/* The colours of page.css. */
#define N_LAYER_COLOURS 5
enum {
    COLOUR_REST = N_LAYER_COLOURS,
    COLOUR_PALE, /* of the first */
    COLOUR_PLAIN,
};
#define LAYER_LIMIT 6

typedef struct Layer {
    const char *name;
    unsigned colour;
} Layer;

typedef struct Extent {
    double start;
    double end;
} Extent;

/* Its text is shown with it. A mark with no width is a moment. */
typedef struct ChartNote {
    Extent extent;
    char *text;
} ChartNote;

typedef ARRAY_OF(ChartNote) ChartNotes;

void chart_note(Output *out, ChartNotes *notes, Extent extent, const char *format, ...) PRINTF_LIKE(4, 5);

/* The horizontal axis, which charts may share. A zeroed Axis is empty. */
typedef struct Axis {
    ChartNotes columns;
    ChartNotes ticks;
    ChartNotes bands; /* shaded and named */
    ChartNotes marks; /* numbered */
    ChartNotes gaps;
} Axis;

void axis_clear(Axis *axis);

/* What their numbers stand for. */
void axis_write_marks(const Axis *axis, Output *out);

/* Of columns times series, column by column; NAN where not measured. */
typedef struct Chart {
    const char *title;
    const Axis *axis;
    const Layer *series;
    size_t n_series;
    const double *values;
    Word (*format)(double value);
    double least_top;    /* so that what is slight looks it */
    bool is_minor;       /* it is low, and does not label bands and marks */
    bool has_no_figures; /* the columns' texts have them */
} Chart;

/* The series are stacked, the first at the bottom. */
void chart_write_columns(const Chart *chart, Output *out);

/* The series are rows. */
void chart_write_heat_map(const Chart *chart, Output *out);

void chart_write_legend(const Layer *layers, size_t n_layers, Output *out);

typedef struct Segment {
    Layer layer;
    double share; /* of the page's width */
    Word figure;
} Segment;

/* One horizontal bar beneath a line of text. */
void chart_write_strip(const char *label, const Segment *segments, size_t n_segments, Output *out);
