/* The fields of a line of `perf stat -x`. perf quotes nothing, so whatever holds the separator arrives in pieces. */
#pragma once

#include "base/macro.h"

#define STAT_FIELD_LIMIT 48

typedef struct StatFields {
    char *items[STAT_FIELD_LIMIT];
    size_t n;
    char separator;
} StatFields;

/* Cuts the text up in place, and takes away a spreadsheet's quotes. */
void stat_fields_split(StatFields *fields, char *text, char separator);

/* Makes one of the fields from `first` up to `end`. */
void stat_fields_join(StatFields *fields, size_t first, size_t end);

/* Joins the pieces of `<not counted>` and of numbers with a decimal comma, from the count at `first` on. */
void stat_fields_rejoin(StatFields *fields, size_t first);

bool stat_field_is_digits(const char *text);
