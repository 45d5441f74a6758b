/*
 * A result table as CSV: RFC 4180 with LF line ends, or the dialect of `perf stat -x`. What was not measured is an
 * empty field. Names come from containers, so one that a spreadsheet would run as a formula gets an apostrophe before
 * it.
 */
#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "output/result-writer.h"

/* The first row is held in the table's text, until all of the heading is out. */
static void put(Result *table, bool held, const char *text) {
    if (held)
        result_append(table, text, strlen(text));
    else
        fputs(text, table->out->file);
}

bool csv_is_formula(const char *text) {
    char first = text[strspn(text, " ")];
    return first && strchr("=+-@", first);
}

static void put_text(Result *table, bool held, const char *text) {
    const char *separator = table->out->csv_separator;
    bool is_formula = csv_is_formula(text);
    if (!is_formula && !strchr(text, '"') && !(separator ? strstr(text, separator) : strpbrk(text, ",; "))) {
        put(table, held, text);
        return;
    }
    put(table, held, is_formula ? "\"'" : "\"");
    for (; *text; text++)
        put(table, held, *text == '"' ? "\"\"" : (char[]){*text, '\0'});
    put(table, held, "\"");
}

static void put_number(Result *table, bool held, const Cell *cell) {
    char text[LDBL_MAX_10_EXP + 32];
    double real = (double)cell->real;
    if (cell->type == CELL_INTEGER || cell->type == CELL_TIME)
        snprintf(text, sizeof text, "%" PRId64, cell->integer);
    else if (cell->type != CELL_REAL && cell->type != CELL_PERCENT)
        snprintf(text, sizeof text, "%" PRIu64, cell->count);
    else if (table->out->csv_separator)
        snprintf(text, sizeof text, "%.*Lf", cell->decimals, cell->real);
    else
        snprintf(text, sizeof text, "%.*f", real == rint(real) ? 0 : 4, real);
    put(table, held, text);
}

static void add(Result *table, const Column *column, const Cell *cell) {
    const char *separator = table->position == 0 ? "" : table->out->csv_separator ?: ",";
    bool held = !table->out->csv_headed;
    if (held) {
        put(table, false, separator);
        put_text(table, false, column->key);
    }
    if (table->heading_only)
        return;
    put(table, held, separator);
    if (cell->type == CELL_TEXT)
        put_text(table, held, cell->text);
    else if (cell->type != CELL_MISSING)
        put_number(table, held, cell);
}

static void end_line(Result *table) {
    if (!table->out->csv_headed)
        fprintf(table->out->file, "\n%s", table->text.data ?: "");
    table->out->csv_headed = true;
    if (!table->heading_only)
        fputc('\n', table->out->file);
}

const ResultWriter csv_writer = {.add = add, .end_line = end_line};
