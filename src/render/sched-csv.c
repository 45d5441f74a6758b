#include <math.h>

#include "query/sched-rows.h"
#include "render/comparison-csv.h"
#include "render/csv.h"
#include "render/sched.h"

static void write_report_row(FILE *out, const ComparedFigure *place, const SchedFigure *figure) {
    Csv csv = {.out = out};
    csv_text(&csv, place->section);
    csv_text(&csv, place->scope);
    csv_text(&csv, place->domain);
    csv_text(&csv, place->field);
    csv_amount(&csv, figure->mean);
    csv_amount(&csv, figure->total);
    csv_double(&csv, figure->share);
    csv_double(&csv, (double)figure->interval);
    csv_end_row(&csv);
}

static long double elapsed(const SchedSide *side) {
    return side->measured && !side->since_boot ? (long double)side->jiffies : NAN;
}

static void write_elapsed(const SchedView *view, FILE *out) {
    ComparedFigure row = {"time", "all", NULL, "elapsed_jiffies", elapsed(&view->sides[0]), elapsed(&view->sides[1]),
                          NAN};
    if (view->n_sides == 1)
        write_report_row(out, &row, &(SchedFigure){row.baseline, row.baseline, NAN, NAN});
    else
        comparison_csv_row(out, &row);
}

static void write_table(const SchedView *view, const SchedGroup *group, const SchedTable *table, FILE *out) {
    Word domain = table->is_domain ? sched_level_id(&view->levels, table->level) : (Word){""};
    SchedRows rows;
    sched_rows_of(view, table, &rows);
    for (size_t i = 0; i < rows.n_rows; i++) {
        const SchedRow *row = &rows.rows[i];
        ComparedFigure compared = {table->is_domain ? "domain" : "cpu", group->label.text, domain.text, row->name};
        if (view->n_sides == 1) {
            write_report_row(out, &compared, &row->sides[0]);
            continue;
        }
        compared.baseline = row->sides[0].mean;
        compared.current = row->sides[1].mean;
        compared.percent_change = row->change;
        comparison_csv_row(out, &compared);
    }
}

void sched_print_csv(const SchedView *view, FILE *out) {
    if (view->n_sides == 1)
        fputs("section,scope,domain,field,count,total,share,avg_jiffies\n", out);
    write_elapsed(view, out);
    for (size_t i = 0; i < view->n_groups; i++)
        for (size_t j = 0; j < view->groups[i].tables.n; j++)
            write_table(view, &view->groups[i], &view->groups[i].tables.items[j], out);
}
