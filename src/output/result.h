/*
 * The result table: a report states each column once, beside its value, and a writer presents it in the output's
 * format.
 *
 *     Result table = {out, "cgroups"};
 *     for (...) {
 *         result_row(&table);
 *         result_add(&table, (Column){"cpu_time_ns", "CPU_TIME"}, cell_duration(ns));
 *         result_add(&table, (Column){"path", "CGROUP", .left = true}, cell_text(path));
 *     }
 *     result_end(&table);
 *
 * Every row must have the same columns. Nothing that is passed needs to outlive the call, except colours. JSON and CSV
 * are written as the cells come, so a long table costs no more than its text, and in JSON a row may hold a table of its
 * own or members added to `out->json`. Text is held back until result_end(), when the widths are known.
 */
#pragma once

#include <math.h>

#include "base/buffer.h"
#include "output/output.h"

/* What happens to a column where the table is wider than the terminal. */
typedef enum ColumnFit {
    FIT_KEPT,
    FIT_OPTIONAL, /* these go first, all together; neither the first column nor the last may be one */
    FIT_NAME,     /* then this one loses the beginnings of its cells */
} ColumnFit;

typedef struct Column {
    const char *key;   /* in JSON and CSV; NULL for a column that only people see */
    const char *title; /* in text; NULL for one that only programs see */
    bool left;         /* aligned */
    ColumnFit fit;
} Column;

typedef enum CellType {
    CELL_MISSING, /* not measured: `n/a`, null, or an empty field */
    CELL_TEXT,
    CELL_BOOL,
    CELL_COUNT,
    CELL_INTEGER,
    CELL_DURATION,
    CELL_TIME,
    CELL_REAL,
    CELL_PERCENT,
} CellType;

typedef struct Cell {
    CellType type;
    int decimals;
    union {
        const char *text; /* or why it is missing */
        uint64_t count;   /* also a boolean, and a duration */
        int64_t integer;  /* also a time */
    };
    long double real;
} Cell;

/* With a reason, text has `n/a (reason)`. */
Cell cell_missing(const char *reason);
/* The cell if it was measured, else a missing one. */
Cell cell_if(bool measured, Cell cell);
/* Printable. NULL and "" are blank in text, and null in JSON. */
Cell cell_text(const char *text);
Cell cell_bool(bool value);
Cell cell_count(uint64_t count);
Cell cell_duration(uint64_t ns);
Cell cell_time(int64_t wall_ns);
/* For these three, what is not finite is missing. The decimals are those of text; data has more. */
Cell cell_real(long double value, int decimals);
Cell cell_percent(double percent, int decimals);
/* Written in full if it is whole and fits 64 bits, which a double could not hold. Otherwise a real. */
Cell cell_number(long double value);

typedef struct TextCell TextCell;

typedef struct Result {
    Output *out;
    const char *key;    /* of its array in JSON */
    const char *indent; /* optional, for text */
    size_t n_rows;      /* so far */

    /* The writers' own. */
    size_t n_lines;  /* rows and result_heading() */
    size_t position; /* how many cells of this line the writer has taken */
    bool heading_only;
    bool last_shown;
    Buffer text;
    TextCell *cells;
    size_t n_cells;
    size_t capacity;
    size_t n_columns;
} Result;

void result_row(Result *table);

/* Instead of a first row: of the cells that follow, only the columns count. It gives an empty table its heading. */
void result_heading(Result *table);

void result_add(Result *table, Column column, Cell cell);

/* For people only, the last cell gets words in place of its value, as `new` or `-`; or a Style's code, or NULL. */
void result_reword(Result *table, const char *format, ...) PRINTF_LIKE(2, 3);
void result_colour(Result *table, const char *colour);

/* The cells between these two are an object of their own in JSON, such as "baseline". */
void result_open_group(Result *table, const char *key);
void result_close_group(Result *table);

/* Writes what is left and frees the table. With no row and no heading, that is `[]` in JSON and otherwise nothing. */
void result_end(Result *table);

/* Frees a table of text without printing it. */
void result_discard(Result *table);

/* True if a spreadsheet would run it. */
bool csv_is_formula(const char *text);
