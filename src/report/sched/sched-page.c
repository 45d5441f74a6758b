/* Scheduler statistics in a page: perf's tables, folded away, and what changed most in them. */
#include <math.h>

#include "analysis/change.h"
#include "output/page.h"
#include "output/result.h"
#include "report/sched/sched-rows.h"
#include "report/sched/sched-write.h"

#define N_LARGEST_CHANGES 8
#define SMALLEST_CHANGE_PERCENT 10
/* For each CPU. A change between fewer events is chance. */
#define FEWEST_EVENTS 100

static void add_counts(Result *table, const SchedView *view, const SchedRow *row) {
    for (size_t side = 0; side < view->n_sides; side++) {
        result_add(table, (Column){NULL, view->n_sides > 1 ? word_format("COUNT%zu", side + 1).text : "COUNT"},
                   cell_real(row->sides[side].mean, 0));
        result_reword(table, "%s", sched_count_format(row, row->sides[side].mean).text);
    }
    if (view->n_sides > 1) {
        result_add(table, (Column){NULL, "PCT_CHANGE"}, cell_percent(row->change, 2));
        result_reword(table, "%s", sched_change_format(row).text);
    }
}

static void add_row(Result *table, const SchedView *view, const SchedTable *source, const SchedRow *row) {
    result_row(table);
    result_add(table, (Column){NULL, "DESC", true}, cell_text(row->name));
    result_colour(table, row->moved ? NULL : table->out->style->dim);
    add_counts(table, view, row);
    for (size_t side = 0; side < view->n_sides; side++) {
        long double value = source->is_domain ? row->sides[side].interval : row->sides[side].share;
        Word title =
            word_format(view->n_sides > 1 ? "%s%zu" : "%s", source->is_domain ? "AVG_JIFFIES" : "SHARE", side + 1);
        result_add(table, (Column){NULL, title.text, .fit = FIT_OPTIONAL}, cell_real(value, 2));
        result_reword(
            table, "%s",
            row->has_share || row->has_interval ? sched_decimal_format(value, source->is_domain ? "" : "%").text : "");
    }
    result_add(table, (Column){NULL, "MEANING", true, FIT_OPTIONAL}, cell_text(row->description));
}

static void write_table(Output *out, const SchedView *view, const SchedGroup *group, const SchedTable *source) {
    SchedRows rows;
    sched_rows_of(view, source, &rows);
    bool moved = false;
    for (size_t i = 0; i < rows.n_rows; i++)
        moved |= rows.rows[i].moved;
    AUTO_FREE char *title = sched_table_title(view, group, source);
    if ((out->failed |= !title) || rows.n_rows == 0)
        return;
    page_markup(out, moved ? "<div>" : "<div class=still>");
    page_element(out, "h3", "%s", title);
    Result table = {out};
    for (size_t i = 0; i < rows.n_rows; i++)
        add_row(&table, view, source, &rows.rows[i]);
    result_end(&table);
    page_markup(out, "</div>\n");
}

static void write_notes(Output *out, const SchedView *view, const char *lead) {
    for (size_t i = 0; i < texts_count(&view->notes); i++)
        page_element(out, "p class=unmeasured", "%s: %s.", lead, texts_at(&view->notes, i));
}

void sched_write_page(Output *out, const SchedView *view) {
    if (!sched_view_measured(view)) {
        write_notes(out, view, "Scheduler statistics");
        return;
    }
    page_markup(out, "<details><summary>Scheduler statistics</summary>\n");
    write_notes(out, view, "Note");
    page_markup(
        out,
        "<p class=dim>A summary has the mean for each CPU. COUNT1 is the baseline's, and a SHARE is of the row before.</p>"
        "<input type=checkbox id=show-still> <label for=show-still>Show rows that did not change</label>\n");
    for (const SchedGroup *group = view->groups; group < view->groups + view->n_groups; group++)
        for (size_t i = 0; i < group->tables.n; i++)
            write_table(out, view, group, &group->tables.items[i]);
    page_markup(out, "</details>\n");
}

typedef struct Mover {
    SchedRow row;
    const SchedTable *table;
    double weight;
} Mover;

/* A CPU's own rows come first. What rose from nothing counts as a tenfold rise. */
static double weight_of(const SchedTable *table, const SchedRow *row) {
    double most = (double)fmaxl(row->sides[BASELINE].mean, row->sides[CURRENT].mean);
    if (row->kind != ROW_COUNT || !(fabs(row->change) >= SMALLEST_CHANGE_PERCENT) || !(most >= FEWEST_EVENTS))
        return 0;
    return fmin(fabs(log10(1 + row->change / 100)), 1) * log10(most) + (table->is_domain ? 0 : 100);
}

void sched_write_largest_changes(Output *out, const SchedView *view) {
    Mover movers[N_LARGEST_CHANGES + 1];
    size_t n = 0;
    for (size_t i = 0; view->n_groups > 0 && i < view->groups->tables.n; i++) {
        const SchedTable *table = &view->groups->tables.items[i];
        SchedRows rows;
        sched_rows_of(view, table, &rows);
        for (const SchedRow *row = rows.rows; row < rows.rows + rows.n_rows; row++) {
            Mover mover = {*row, table, weight_of(table, row)};
            size_t at = n;
            for (; at > 0 && movers[at - 1].weight < mover.weight; at--)
                movers[at] = movers[at - 1];
            movers[at] = mover;
            n += n < N_LARGEST_CHANGES && mover.weight > 0;
        }
    }
    if (n > 0)
        page_element(out, "h2", "What changed most in the scheduler, for each CPU");
    Result table = {out};
    for (const Mover *mover = movers; mover < movers + n; mover++) {
        result_row(&table);
        result_add(&table, (Column){NULL, "WHAT", true}, cell_text(mover->row.description));
        if (mover->table->is_domain)
            result_reword(&table, "%s: %s", sched_level_id(&view->levels, mover->table->level).text,
                          mover->row.description);
        add_counts(&table, view, &mover->row);
        result_add(&table, (Column){NULL, "DESC", true, FIT_OPTIONAL}, cell_text(mover->row.name));
    }
    result_end(&table);
    if (sched_view_measured(view))
        write_notes(out, view, "Note");
}

void sched_say_run_delay(Prose *prose, const SchedView *view) {
    SchedRows rows = {0};
    if (view->n_groups > 0 && view->groups->tables.n > 0 && !view->groups->tables.items->is_domain)
        sched_rows_of(view, view->groups->tables.items, &rows);
    for (const SchedRow *row = rows.rows; row < rows.rows + rows.n_rows; row++)
        if (row->field == SCHED_RUN_DELAY && isfinite(row->sides[BASELINE].share + row->sides[CURRENT].share))
            prose_add(prose, "Waiting for a CPU went from %s to %s of the time that tasks ran.\n",
                      sched_decimal_format(row->sides[BASELINE].share, "%").text,
                      sched_decimal_format(row->sides[CURRENT].share, "%").text);
}
