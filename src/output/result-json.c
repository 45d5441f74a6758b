/* A result table as an array of objects. Of a finished row only the text is kept. */
#include "output/result-writer.h"

static void begin_line(Result *table) {
    if (table->n_lines == 1)
        json_open_array(&table->out->json, table->key);
    if (!table->heading_only)
        json_open_object(&table->out->json, NULL);
}

static void add(Result *table, const Column *column, const Cell *cell) {
    JsonWriter *json = &table->out->json;
    if (table->heading_only)
        return;
    switch (cell->type) {
    case CELL_MISSING:
        json_add_null(json, column->key);
        break;
    case CELL_TEXT:
        json_add_string(json, column->key, *cell->text ? cell->text : NULL);
        break;
    case CELL_BOOL:
        json_add_bool(json, column->key, cell->count);
        break;
    case CELL_COUNT:
    case CELL_DURATION:
        json_add_u64(json, column->key, cell->count);
        break;
    case CELL_INTEGER:
    case CELL_TIME:
        json_add_i64(json, column->key, cell->integer);
        break;
    case CELL_REAL:
    case CELL_PERCENT:
        json_add_double(json, column->key, (double)cell->real);
        break;
    }
}

static void end_line(Result *table) {
    if (!table->heading_only)
        json_close_row(&table->out->json);
}

static void end(Result *table) {
    if (table->n_lines == 0)
        json_open_array(&table->out->json, table->key);
    json_close(&table->out->json);
}

const ResultWriter json_writer = {.begin_line = begin_line, .add = add, .end_line = end_line, .end = end};
