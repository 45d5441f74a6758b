/* CSV as RFC 4180 has it, with LF line ends. A value that was not measured is an empty field. */
#pragma once

#include "base/macro.h"

/* Start with `Csv csv = {.out = stream}`. */
typedef struct Csv {
    FILE *out;
    bool in_row;
} Csv;

/* Inert text, or NULL. What a spreadsheet would run as a formula gets an apostrophe before it. */
void csv_text(Csv *csv, const char *text);
void csv_u64(Csv *csv, uint64_t value);
void csv_i64(Csv *csv, int64_t value);
void csv_measured(Csv *csv, bool measured, uint64_t value);
/* NAN is not measured. */
void csv_double(Csv *csv, double value);
void csv_end_row(Csv *csv);
