#include "render/grid.h"

#include <assert.h>
#include <stdarg.h>

#include "base/array.h"
#include "base/text.h"

void grid_clear(Grid *grid) {
    for (size_t i = 0; i < grid->n_cells; i++)
        free(grid->cells[i].text);
    free(grid->cells);
    *grid = (Grid){.columns = grid->columns, .n_columns = grid->n_columns, .indent = grid->indent};
}

void grid_add(Grid *grid, const char *format, ...) {
    if (grid->failed || ARRAY_RESERVE(grid->cells, grid->capacity, grid->n_cells + 1) < 0) {
        grid->failed = true;
        return;
    }

    char *text;
    va_list arguments;
    va_start(arguments, format);
    grid->failed = vasprintf(&text, format, arguments) < 0;
    va_end(arguments);
    if (!grid->failed)
        grid->cells[grid->n_cells++] = (GridCell){.text = text};
}

void grid_colour(Grid *grid, const char *colour) {
    if (grid->n_cells > 0)
        grid->cells[grid->n_cells - 1].colour = colour;
}

static void print_cell(const Grid *grid, size_t column, size_t width, const char *text, const char *colour,
                       const Style *style, FILE *out) {
    bool last = column + 1 == grid->n_columns;
    bool left = grid->columns[column].left_aligned;
    int padding = (int)(width - text_width(text));
    const char *before = grid->indent ? grid->indent : "";
    fprintf(out, "%s%*s%s%s%s%*s%s", column ? "  " : before, left ? 0 : padding, "", colour ? colour : "", text,
            colour ? style->reset : "", left && !last ? padding : 0, "", last ? "\n" : "");
}

int grid_print(const Grid *grid, const Style *style, FILE *out, Error *error) {
    if (grid->failed)
        return error_no_memory(error);
    size_t n_columns = grid->n_columns;
    assert(n_columns > 0 && n_columns <= GRID_COLUMN_LIMIT && grid->n_cells % n_columns == 0);

    size_t widths[GRID_COLUMN_LIMIT] = {0};
    for (size_t i = 0; i < n_columns; i++)
        widths[i] = text_width(grid->columns[i].title);
    for (size_t i = 0; i < grid->n_cells; i++)
        widths[i % n_columns] = MAX(widths[i % n_columns], text_width(grid->cells[i].text));

    for (size_t i = 0; i < n_columns; i++)
        print_cell(grid, i, widths[i], grid->columns[i].title, style->bold, style, out);
    for (size_t i = 0; i < grid->n_cells; i++)
        print_cell(grid, i % n_columns, widths[i % n_columns], grid->cells[i].text, grid->cells[i].colour, style, out);
    return 0;
}
