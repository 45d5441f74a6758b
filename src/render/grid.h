/* A text table whose columns are as wide as their content. */
#pragma once

#include "base/error.h"
#include "render/style.h"

#define GRID_COLUMN_LIMIT 24

/* What happens to a column where the table is wider than the terminal. */
typedef enum GridFit {
    GRID_KEPT,
    GRID_OPTIONAL, /* these go first, all together; neither the first column nor the last may be one */
    GRID_NAME,     /* then this one loses the beginnings of its cells */
} GridFit;

typedef struct GridColumn {
    const char *title;
    bool left_aligned;
    GridFit fit;
} GridColumn;

typedef struct GridCell {
    char *text;
    const char *colour;
} GridCell;

/* Start with `CLEANUP(grid_clear) Grid grid = {.columns = columns, .n_columns = n}`. A failure waits for grid_print().
 */
typedef struct Grid {
    const GridColumn *columns;
    size_t n_columns;
    const char *indent; /* optional */
    GridCell *cells;
    size_t n_cells;
    size_t capacity;
    bool failed;
} Grid;

void grid_clear(Grid *grid);

/* Fills the next cell with inert text, row after row. */
void grid_add(Grid *grid, const char *format, ...) PRINTF_LIKE(2, 3);

/* Gives the last cell one of a Style's codes. */
void grid_colour(Grid *grid, const char *colour);

MUST_CHECK int grid_print(const Grid *grid, const Style *style, FILE *out, Error *error);
