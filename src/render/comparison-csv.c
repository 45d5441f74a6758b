#include "render/comparison-csv.h"

#include <math.h>

#include "render/csv.h"

void comparison_csv_heading(FILE *out) {
    fputs("section,scope,domain,field,count1,count2,pct_change\n", out);
}

static void write_figure(Csv *csv, long double value) {
    if (value >= 0 && value <= UINT64_MAX && value == floorl(value))
        csv_u64(csv, (uint64_t)value);
    else
        csv_double(csv, (double)value);
}

void comparison_csv_row(FILE *out, const ComparedFigure *figure) {
    Csv csv = {.out = out};
    csv_text(&csv, figure->section);
    csv_text(&csv, figure->scope);
    csv_text(&csv, figure->domain);
    csv_text(&csv, figure->field);
    write_figure(&csv, figure->baseline);
    write_figure(&csv, figure->current);
    csv_double(&csv, figure->percent_change);
    csv_end_row(&csv);
}
