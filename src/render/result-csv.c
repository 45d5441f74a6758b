/*
 * A result table as CSV: RFC 4180 with LF line ends, or the dialect of `perf stat -x`. What was not measured is an
 * empty field. Names come from containers, so one that a spreadsheet would run as a formula gets an apostrophe before
 * it.
 */
#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "render/result-writer.h"

static void append(Result *table, const char *text) {
    result_append(table, text, strlen(text));
}

static void append_text(Result *table, const char *text) {
    const char *separator = table->out->csv_separator;
    char first = text[strspn(text, " ")];
    bool is_formula = first && strchr("=+-@", first);
    if (!is_formula && !strchr(text, '"') && !(separator ? strstr(text, separator) : strpbrk(text, ",; "))) {
        append(table, text);
        return;
    }
    append(table, is_formula ? "\"'" : "\"");
    for (; *text; text++)
        result_append(table, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    append(table, "\"");
}

static void append_cell(Result *table, const Cell *cell) {
    char number[LDBL_MAX_10_EXP + 32];
    switch (cell->type) {
    case CELL_MISSING:
        return;
    case CELL_TEXT:
        append_text(table, cell->text);
        return;
    case CELL_BOOL:
    case CELL_COUNT:
    case CELL_DURATION:
        snprintf(number, sizeof number, "%" PRIu64, cell->count);
        break;
    case CELL_INTEGER:
    case CELL_TIME:
        snprintf(number, sizeof number, "%" PRId64, cell->integer);
        break;
    case CELL_REAL:
    case CELL_PERCENT:
        if (table->out->csv_separator)
            snprintf(number, sizeof number, "%.*Lf", cell->decimals, cell->real);
        else
            snprintf(number, sizeof number, "%.*f", (double)cell->real == rint((double)cell->real) ? 0 : 4,
                     (double)cell->real);
        break;
    }
    append(table, number);
}

static void append_field(Result *table, const Cell *cell) {
    append(table, table->position == 0 ? "" : table->out->csv_separator ?: ",");
    append_cell(table, cell);
}

/* A line waits in the table's text until it ends, so the heading can go out first, key by key. */
static void add(Result *table, const Column *column, const Cell *cell) {
    if (!table->out->csv_headed) {
        size_t start = table->text.size;
        append_field(table, &(Cell){CELL_TEXT, .text = column->key});
        if (!table->out->failed)
            fputs(table->text.data + start, table->out->file);
        table->text.size = start;
    }
    append_field(table, cell);
}

static void end_line(Result *table) {
    if (!table->out->csv_headed)
        fputc('\n', table->out->file);
    table->out->csv_headed = true;
    if (!table->heading_only)
        fprintf(table->out->file, "%s\n", table->text.data);
    table->text.size = 0;
}

const ResultWriter csv_writer = {.add = add, .end_line = end_line};
