#include "render/csv.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void begin_field(Csv *csv) {
    if (csv->in_row)
        fputc(',', csv->out);
    csv->in_row = true;
}

bool csv_is_formula(const char *text) {
    char first = text[strspn(text, " ")];
    return first && strchr("=+-@", first);
}

void csv_text(Csv *csv, const char *text) {
    begin_field(csv);
    if (!text || !*text)
        return;

    bool formula = csv_is_formula(text);
    bool quoted = formula || strpbrk(text, ",\"; ");
    if (quoted)
        fputs(formula ? "\"'" : "\"", csv->out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', csv->out);
        fputc(*text, csv->out);
    }
    if (quoted)
        fputc('"', csv->out);
}

void csv_u64(Csv *csv, uint64_t value) {
    csv_measured(csv, true, value);
}

void csv_i64(Csv *csv, int64_t value) {
    begin_field(csv);
    fprintf(csv->out, "%" PRId64, value);
}

void csv_measured(Csv *csv, bool measured, uint64_t value) {
    begin_field(csv);
    if (measured)
        fprintf(csv->out, "%" PRIu64, value);
}

void csv_double(Csv *csv, double value) {
    begin_field(csv);
    if (isfinite(value))
        fprintf(csv->out, value == rint(value) ? "%.0f" : "%.4f", value);
}

void csv_amount(Csv *csv, long double value) {
    if (value >= 0 && value <= UINT64_MAX && value == floorl(value))
        csv_u64(csv, (uint64_t)value);
    else
        csv_double(csv, (double)value);
}

void csv_end_row(Csv *csv) {
    fputc('\n', csv->out);
    csv->in_row = false;
}
