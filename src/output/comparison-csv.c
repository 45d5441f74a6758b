#include "output/comparison-csv.h"

#include "output/result.h"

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
