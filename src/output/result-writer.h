/* How a result table is presented. A new format is a file with one of these, and a line in result.c. */
#pragma once

#include "output/result.h"

typedef struct ResultWriter {
    /* It takes the columns that have a title, with their wording and colour, instead of those that have a key. */
    bool for_people;
    void (*begin_line)(Result *table); /* optional */
    void (*add)(Result *table, const Column *column, const Cell *cell);
    void (*end_line)(Result *table); /* optional */
    void (*end)(Result *table);      /* optional */
} ResultWriter;

extern const ResultWriter text_writer, json_writer, csv_writer, html_writer;

/* The `add` of the writers for people. The titles become the first cells. */
void result_keep_as_text(Result *table, const Column *column, const Cell *cell);

/* A cell as people will read it. */
struct TextCell {
    size_t offset; /* in the table's text */
    const char *colour;
    double value; /* to sort by; NAN for text, and where it is missing */
    /* For a title. */
    size_t width;
    bool left;
    ColumnFit fit;
};

static inline const char *result_text_of(const Result *table, size_t cell) {
    return table->text.data + table->cells[cell].offset;
}

/* Appends to the table's text. */
static inline void result_append(Result *table, const char *text, size_t length) {
    table->out->failed |= buffer_append(&table->text, text, length) < 0;
}
