/*
 * A result table for people, with columns as wide as their content. On a terminal that is too narrow it gives way as
 * each column's ColumnFit says; in a pipe nothing is left out or cut.
 */
#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "output/result-writer.h"
#include "window/wall-time.h"

#define COLUMN_GAP "  "
#define ELLIPSIS "..."
#define NARROWEST_NAME 16

static Word value_format(const Cell *cell) {
    switch (cell->type) {
    case CELL_BOOL:
        return word_format(cell->count ? "yes" : "no");
    case CELL_COUNT:
        return word_format("%" PRIu64, cell->count);
    case CELL_INTEGER:
        return word_format("%" PRId64, cell->integer);
    case CELL_DURATION:
        return amount_format(cell->count);
    case CELL_TIME:
        return wall_time_format(cell->integer);
    case CELL_REAL:
    case CELL_PERCENT:
        return word_format("%.*Lf%s", cell->decimals, cell->real, cell->type == CELL_PERCENT ? "%" : "");
    default:
        return word_format("n/a");
    }
}

static void keep(Result *table, size_t index, TextCell cell, const char *text) {
    table->out->failed |= ARRAY_RESERVE(table->cells, table->capacity, table->n_cells + 1) < 0;
    if (table->out->failed)
        return;
    cell.offset = table->text.size;
    result_append(table, text, strlen(text) + 1);
    memmove(&table->cells[index + 1], &table->cells[index], (table->n_cells++ - index) * sizeof cell);
    table->cells[index] = cell;
}

static double value_of(const Cell *cell) {
    switch (cell->type) {
    case CELL_MISSING:
    case CELL_TEXT:
        return NAN;
    case CELL_INTEGER:
    case CELL_TIME:
        return (double)cell->integer;
    case CELL_REAL:
    case CELL_PERCENT:
        return (double)cell->real;
    default:
        return (double)cell->count;
    }
}

void result_keep_as_text(Result *table, const Column *column, const Cell *cell) {
    if (table->n_lines == 1)
        keep(table, table->n_columns++,
             (TextCell){.colour = table->out->style->bold, .left = column->left, .fit = column->fit}, column->title);
    if (table->heading_only)
        return;
    keep(table, table->n_cells, (TextCell){.value = value_of(cell)},
         cell->type == CELL_TEXT ? cell->text : value_format(cell).text);
    if (cell->type == CELL_MISSING && cell->text)
        result_reword(table, "n/a (%s)", cell->text);
}

/* By how much the table is too wide. */
static size_t excess_width(const Result *table) {
    size_t total = table->indent ? strlen(table->indent) : 0, available = table->out->style->width;
    for (size_t i = 0; i < table->n_columns; i++)
        total += table->cells[i].width + (i > 0 && table->cells[i].width > 0 ? strlen(COLUMN_GAP) : 0);
    return available > 0 && total > available ? total - available : 0;
}

/* A column that is left out gets 0. */
static void choose_widths(Result *table) {
    TextCell *titles = table->cells;
    for (size_t i = 0; i < table->n_cells; i++) {
        size_t width = text_width(result_text_of(table, i));
        titles[i % table->n_columns].width = MAX(titles[i % table->n_columns].width, width ? width : 1);
    }
    if (excess_width(table) == 0)
        return;
    for (size_t i = 0; i < table->n_columns; i++)
        if (titles[i].fit == FIT_OPTIONAL)
            titles[i].width = 0;
    for (size_t i = 0; i < table->n_columns; i++)
        if (titles[i].fit == FIT_NAME && titles[i].width > NARROWEST_NAME)
            titles[i].width -= MIN(excess_width(table), titles[i].width - NARROWEST_NAME);
}

/* The end of a text that fits a width. No character takes more than four bytes. */
static const char *tail_of(const char *text, size_t width) {
    const char *tail = text + strlen(text) - MIN(strlen(text), 4 * width);
    while (((unsigned char)*tail & 0xC0) == 0x80 || text_width(tail) > width)
        tail++;
    return tail;
}

static void pad(FILE *file, size_t width) {
    while (width-- > 0)
        putc_unlocked(' ', file);
}

static void print_cell(const Result *table, size_t index) {
    size_t column = index % table->n_columns, width = table->cells[column].width;
    if (width == 0)
        return;
    const char *text = result_text_of(table, index), *colour = table->cells[index].colour;
    const char *cut = text_width(text) > width ? ELLIPSIS : "";
    text = *cut ? tail_of(text, width - strlen(cut)) : text;
    bool left = table->cells[column].left, last = column + 1 == table->n_columns;
    size_t padding = width - strlen(cut) - text_width(text);
    FILE *file = table->out->file;
    fputs_unlocked(column ? COLUMN_GAP : table->indent ?: "", file);
    pad(file, left ? 0 : padding);
    if (colour || *cut)
        fprintf(file, "%s%s%s%s", colour ?: "", cut, text, colour ? table->out->style->reset : "");
    else
        fputs_unlocked(text, file);
    pad(file, left && !last ? padding : 0);
    if (last)
        putc_unlocked('\n', file);
}

static void end(Result *table) {
    if (table->n_columns == 0)
        return;
    assert(table->n_cells % table->n_columns == 0);
    choose_widths(table);
    for (size_t i = 0; i < table->n_cells; i++)
        print_cell(table, i);
}

const ResultWriter text_writer = {.for_people = true, .add = result_keep_as_text, .end = end};
