/* CSV as RFC 4180 has it, with LF line ends. A value that was not measured is an empty field. */
#pragma once

#include "base/macro.h"

/* Start with `Csv csv = {.out = stream}`. */
typedef struct Csv {
    FILE *out;
    bool in_row;
} Csv;

/* True if a spreadsheet would run it. */
bool csv_is_formula(const char *text);

/* Inert text, or NULL. A formula gets an apostrophe before it. */
void csv_text(Csv *csv, const char *text);
void csv_u64(Csv *csv, uint64_t value);
void csv_i64(Csv *csv, int64_t value);
void csv_measured(Csv *csv, bool measured, uint64_t value);
/* NAN is not measured. */
void csv_double(Csv *csv, double value);
/* The same, but a count is written whole, which a double could not hold. */
void csv_amount(Csv *csv, long double value);
void csv_end_row(Csv *csv);
