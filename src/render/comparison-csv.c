#include "render/comparison-csv.h"

#include "render/result.h"

void comparison_csv_heading(FILE *out) {
    fputs("section,scope,domain,field,count1,count2,pct_change\n", out);
}

void comparison_csv_row(FILE *out, const ComparedFigure *figure) {
    comparison_row(&(Output){OUTPUT_CSV, out, .csv_headed = true}, figure);
}

void comparison_row(Output *out, const ComparedFigure *figure) {
    Result table = {out};
    result_row(&table);
    result_add(&table, (Column){"section"}, cell_text(figure->section));
    result_add(&table, (Column){"scope"}, cell_text(figure->scope));
    result_add(&table, (Column){"domain"}, cell_text(figure->domain));
    result_add(&table, (Column){"field"}, cell_text(figure->field));
    result_add(&table, (Column){"count1"}, cell_number(figure->baseline));
    result_add(&table, (Column){"count2"}, cell_number(figure->current));
    result_add(&table, (Column){"pct_change"}, cell_real(figure->percent_change, 2));
    result_end(&table);
}
