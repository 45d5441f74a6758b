#include "render/grid.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define COLUMN_GAP "  "
#define ELLIPSIS "..."
#define NARROWEST_NAME 16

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

/* The end of a text that fits a width. No character takes more than four bytes. */
static const char *tail_of(const char *text, size_t width) {
    const char *tail = text + strlen(text) - MIN(strlen(text), 4 * width);
    while (((unsigned char)*tail & 0xC0) == 0x80 || text_width(tail) > width)
        tail++;
    return tail;
}

static void print_cell(const Grid *grid, size_t column, size_t width, const char *text, const char *colour,
                       const Style *style, FILE *out) {
    if (width == 0)
        return;
    const char *cut = text_width(text) > width ? ELLIPSIS : "";
    text = *cut ? tail_of(text, width - strlen(cut)) : text;
    bool last = column + 1 == grid->n_columns;
    bool left = grid->columns[column].left_aligned;
    int padding = (int)(width - strlen(cut) - text_width(text));
    fprintf(out, "%s%*s%s%s%s%s%*s%s",
            column         ? COLUMN_GAP
            : grid->indent ? grid->indent
                           : "",
            left ? 0 : padding, "", colour ? colour : "", cut, text, colour ? style->reset : "",
            left && !last ? padding : 0, "", last ? "\n" : "");
}

/* By how much the table is too wide. */
static size_t excess_width(const Grid *grid, const size_t *widths, const Style *style) {
    size_t total = grid->indent ? strlen(grid->indent) : 0;
    for (size_t i = 0; i < grid->n_columns; i++)
        total += widths[i] + (i > 0 && widths[i] > 0 ? strlen(COLUMN_GAP) : 0);
    return style->width > 0 && total > style->width ? total - style->width : 0;
}

/* A column that is left out gets 0. */
static void choose_widths(const Grid *grid, const Style *style, size_t *widths) {
    for (size_t i = 0; i < grid->n_columns; i++) {
        widths[i] = MAX(text_width(grid->columns[i].title), (size_t)1);
        for (size_t cell = i; cell < grid->n_cells; cell += grid->n_columns)
            widths[i] = MAX(widths[i], text_width(grid->cells[cell].text));
    }
    if (excess_width(grid, widths, style) == 0)
        return;
    for (size_t i = 0; i < grid->n_columns; i++)
        if (grid->columns[i].fit == GRID_OPTIONAL)
            widths[i] = 0;
    for (size_t i = 0; i < grid->n_columns; i++)
        if (grid->columns[i].fit == GRID_NAME && widths[i] > NARROWEST_NAME)
            widths[i] -= MIN(excess_width(grid, widths, style), widths[i] - NARROWEST_NAME);
}

int grid_print(const Grid *grid, const Style *style, FILE *out, Error *error) {
    if (grid->failed)
        return error_no_memory(error);
    size_t n_columns = grid->n_columns;
    assert(n_columns > 0 && n_columns <= GRID_COLUMN_LIMIT && grid->n_cells % n_columns == 0);

    size_t widths[GRID_COLUMN_LIMIT] = {0};
    choose_widths(grid, style, widths);
    for (size_t i = 0; i < n_columns; i++)
        print_cell(grid, i, widths[i], grid->columns[i].title, style->bold, style, out);
    for (size_t i = 0; i < grid->n_cells; i++)
        print_cell(grid, i % n_columns, widths[i % n_columns], grid->cells[i].text, grid->cells[i].colour, style, out);
    return 0;
}
