#include "render/comparison-csv.h"

#include "render/csv.h"

void comparison_csv_heading(FILE *out) {
    fputs("section,scope,domain,field,count1,count2,pct_change\n", out);
}

void comparison_csv_row(FILE *out, const ComparedFigure *figure) {
    Csv csv = {.out = out};
    csv_text(&csv, figure->section);
    csv_text(&csv, figure->scope);
    csv_text(&csv, figure->domain);
    csv_text(&csv, figure->field);
    csv_amount(&csv, figure->baseline);
    csv_amount(&csv, figure->current);
    csv_double(&csv, figure->percent_change);
    csv_end_row(&csv);
}
