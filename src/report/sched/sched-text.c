#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "report/sched/sched-rows.h"
#include "report/sched/sched-write.h"

#define PAGE_WIDTH 100
#define LABEL_WIDTH 65
#define TEN_DASHES "----------"

static const char dashes[PAGE_WIDTH + 1] =
    TEN_DASHES TEN_DASHES TEN_DASHES TEN_DASHES TEN_DASHES TEN_DASHES TEN_DASHES TEN_DASHES TEN_DASHES TEN_DASHES;

typedef struct Page {
    const SchedView *view;
    const Style *style;
    FILE *out;
    bool *failed;
} Page;

static void print_rule(const Page *page) {
    fprintf(page->out, "%s\n", dashes);
}

static void print_banner(const Page *page, const char *title) {
    int n_dashes = PAGE_WIDTH - (int)(strlen(title) + strlen(" <> "));
    fprintf(page->out, "%.*s <%s> %.*s\n", n_dashes / 2, dashes, title, n_dashes - n_dashes / 2, dashes);
}

static void print_legend(const Page *page) {
    static const char *const terms[][2] = {
        {"DESC", "What was counted"},
        {"COUNT", "How much of it; in a summary, the mean per CPU"},
        {"PCT_CHANGE", "Change from the baseline; in brackets, share of the row above"},
        {"AVG_JIFFIES", "Mean number of jiffies from one such event to the next"},
    };
    fputs("Description\n", page->out);
    print_rule(page);
    for (size_t i = 0; i < N_ELEMENTS(terms); i++)
        fprintf(page->out, "%-30s-> %s\n", terms[i][0], terms[i][1]);
    print_rule(page);
    fputc('\n', page->out);
}

static void print_elapsed(const Page *page) {
    fprintf(page->out, "%-*s: ", LABEL_WIDTH, "Time elapsed (in jiffies)");
    for (size_t i = 0; i < page->view->n_sides; i++) {
        const SchedSide *side = &page->view->sides[i];
        Word length = word_format("%" PRIu64, side->jiffies);
        if (!side->measured || side->since_boot)
            length = word_format("%s", side->measured ? "since boot" : "n/a");
        fprintf(page->out, "%s%11s", i > 0 ? "," : "", length.text);
    }
    fputc('\n', page->out);
}

static void print_report_cells(FILE *out, const SchedRow *row) {
    fprintf(out, "%11s", sched_count_format(row, row->sides[0].mean).text);
    if (row->has_share)
        fprintf(out, "  ( %9s )", sched_decimal_format(row->sides[0].share, "%").text);
    if (row->has_interval)
        fprintf(out, "  $ %11s $", sched_decimal_format(row->sides[0].interval, "").text);
}

static void print_diff_cells(FILE *out, const SchedRow *row) {
    const SchedFigure *before = &row->sides[0];
    const SchedFigure *after = &row->sides[1];
    fprintf(out, "%11s,%11s  | %9s |", sched_count_format(row, before->mean).text,
            sched_count_format(row, after->mean).text, sched_change_format(row).text);
    if (row->has_share)
        fprintf(out, "  ( %9s,  %9s )", sched_decimal_format(before->share, "%").text,
                sched_decimal_format(after->share, "%").text);
    if (row->has_interval)
        fprintf(out, "  $ %11s, %11s $", sched_decimal_format(before->interval, "").text,
                sched_decimal_format(after->interval, "").text);
}

static const char *row_label(const Page *page, const SchedTable *table, const SchedRow *row) {
    if (page->view->request.verbose)
        return row->description;
    /* perf has another name for this one row in version 16, and scripts written for it expect that. */
    if (table->oldest_layout == 16 && table->newest_layout == 16 && strcmp(row->name, "newidle_lb_avg_pulled") == 0)
        return "newidle_lb_avg_count";
    return row->name;
}

static void print_row(const Page *page, const SchedTable *table, const SchedRow *row) {
    bool dimmed = *page->style->dim && !row->moved;
    bool derived = row->kind != ROW_COUNT;
    fprintf(page->out, "%s%s%-*s: ", dimmed ? page->style->dim : "", derived ? "*" : "", LABEL_WIDTH - derived,
            row_label(page, table, row));
    if (page->view->n_sides == 1)
        print_report_cells(page->out, row);
    else
        print_diff_cells(page->out, row);
    fprintf(page->out, "%s\n", dimmed ? page->style->reset : "");
}

static void print_column_names(const Page *page, const SchedTable *table) {
    static const char *const names[SIDE_LIMIT][2] = {
        {"       COUNT   PCT_CHANGE", "       COUNT    AVG_JIFFIES"},
        {"      COUNT1      COUNT2   PCT_CHANGE    PCT_CHANGE1 PCT_CHANGE2",
         "      COUNT1      COUNT2   PCT_CHANGE     AVG_JIFFIES1 AVG_JIFFIES2"},
    };
    fprintf(page->out, "%-*s %s\n", LABEL_WIDTH, "DESC", names[page->view->n_sides == SIDE_LIMIT][table->is_domain]);
}

static void print_table(const Page *page, const SchedGroup *group, const SchedTable *table, const SchedRows *rows) {
    AUTO_FREE char *title = sched_table_title(page->view, group, table);
    *page->failed |= !title;
    fprintf(page->out, "%s%s%s\n", page->style->bold, title ?: "", page->style->reset);
    print_rule(page);
    print_column_names(page, table);
    if (!table->is_domain)
        print_rule(page);

    const char *category = NULL;
    for (size_t i = 0; i < rows->n_rows; i++) {
        const SchedRow *row = &rows->rows[i];
        if (row->category != category)
            print_banner(page, row->category);
        category = row->category;
        print_row(page, table, row);
    }
    print_rule(page);
}

/* False if none of its tables has a row to show. */
static bool print_group(const Page *page, const SchedGroup *group) {
    bool begun = false;
    for (size_t i = 0; i < group->tables.n; i++) {
        SchedRows rows;
        sched_rows_of(page->view, &group->tables.items[i], &rows);
        if (rows.n_rows == 0)
            continue;
        if (!begun)
            print_rule(page);
        begun = true;
        print_table(page, group, &group->tables.items[i], &rows);
    }
    return begun;
}

void sched_write_text(Output *out, const SchedView *view) {
    for (size_t i = 0; i < texts_count(&view->notes); i++)
        output_text(out, "%sNote:%s %s\n", out->style->notice, out->style->reset, texts_at(&view->notes, i));
    if (!sched_view_measured(view))
        return;
    if (texts_count(&view->notes) > 0)
        output_text(out, "\n");

    Page page = {view, out->style, out->file, &out->failed};
    print_legend(&page);
    print_elapsed(&page);
    bool printed = false;
    for (size_t i = 0; i < view->n_groups; i++)
        printed |= print_group(&page, &view->groups[i]);
    if (!printed)
        output_text(out, "No scheduler statistic moved.\n");
}
