#include "output/comparison-csv.h"
#include "output/result.h"
#include "report/sched/sched-rows.h"
#include "report/sched/sched-write.h"

static void write_row(Output *out, const SchedView *view, const char *section, const char *scope, const char *domain,
                      const SchedRow *row) {
    const SchedFigure *first = &row->sides[0];
    if (view->n_sides > 1) {
        comparison_row(
            out, &(ComparedFigure){section, scope, domain, row->name, first->mean, row->sides[1].mean, row->change});
        return;
    }
    Result table = {out};
    result_row(&table);
    result_add(&table, (Column){"section"}, cell_text(section));
    result_add(&table, (Column){"scope"}, cell_text(scope));
    result_add(&table, (Column){"domain"}, cell_text(domain));
    result_add(&table, (Column){"field"}, cell_text(row->name));
    result_add(&table, (Column){"count"}, cell_number(first->mean));
    result_add(&table, (Column){"total"}, cell_number(first->total));
    result_add(&table, (Column){"share"}, cell_real(first->share, 2));
    result_add(&table, (Column){"avg_jiffies"}, cell_real(first->interval, 2));
    result_end(&table);
}

static SchedFigure elapsed(const SchedSide *side) {
    long double jiffies = side->measured && !side->since_boot ? (long double)side->jiffies : NAN;
    return (SchedFigure){jiffies, jiffies, NAN, NAN};
}

void sched_write_csv(Output *out, const SchedView *view) {
    SchedRow length = {"elapsed_jiffies", .sides = {elapsed(&view->sides[0]), elapsed(&view->sides[1])}, .change = NAN};
    write_row(out, view, "time", "all", NULL, &length);
    for (const SchedGroup *group = view->groups; group < view->groups + view->n_groups; group++)
        for (const SchedTable *table = group->tables.items; table < group->tables.items + group->tables.n; table++) {
            Word domain = table->is_domain ? sched_level_id(&view->levels, table->level) : (Word){""};
            SchedRows rows;
            sched_rows_of(view, table, &rows);
            for (size_t i = 0; i < rows.n_rows; i++)
                write_row(out, view, table->is_domain ? "domain" : "cpu", group->label.text, domain.text,
                          &rows.rows[i]);
        }
}
