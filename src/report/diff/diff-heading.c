#include "report/diff/diff-heading.h"

#include "base/text.h"
#include "output/comparison-csv.h"
#include "output/page.h"
#include "output/result.h"
#include "output/window-heading.h"
#include "report/diff/host-changes.h"

static void print_differences(const HostChanges *host, Output *out) {
    size_t width = 0;
    for (size_t i = 0; i < host->n_changes; i++)
        width = MAX(width, text_width(host->changes[i].name));
    for (size_t i = 0; i < host->n_changes; i++) {
        const HostChange *change = &host->changes[i];
        output_text(out, "%s%-9s %-*s%s  %s -> %s\n", out->style->notice, i == 0 ? "Differs:" : "", (int)width,
                    change->name, out->style->reset, change->baseline ?: "(absent)", change->current ?: "(absent)");
    }
    if (host->n_more > 0)
        output_text(out, "%-9s and %zu more\n", "", host->n_more);
    output_text(out, "\n");
}

static void add_side(Result *table, Column column, const char *value) {
    if (table->out->format == OUTPUT_JSON)
        json_add_string(&table->out->json, column.key, value);
    else
        result_add(table, column, cell_text(value ?: "(absent)"));
}

static void list_differences(const HostChanges *host, Output *out) {
    if (host->n_changes > 0)
        page_element(out, "h2", "How the hosts differ");
    Result table = {out, "differences"};
    for (const HostChange *change = host->changes; change < host->changes + host->n_changes; change++) {
        result_row(&table);
        result_add(&table, (Column){"name", "WHAT", true}, cell_text(change->name));
        add_side(&table, (Column){"baseline", "BASELINE", true}, change->baseline);
        add_side(&table, (Column){"current", "CURRENT", true}, change->current);
    }
    result_end(&table);
    if (host->n_more > 0)
        page_element(out, "p class=dim", "and %zu more", host->n_more);
}

void diff_differences_write(const Window *baseline, const Window *current, Output *out) {
    CLEANUP(host_changes_clear) HostChanges host = {0};
    out->failed |= host_changes_find(&host, baseline->sum, current->sum) < 0;
    if (!out->failed && out->format != OUTPUT_CSV)
        (out->format == OUTPUT_TEXT ? print_differences : list_differences)(&host, out);
}

void diff_heading_write(const Window *baseline, const Window *current, Basis basis, Output *out) {
    if (out->format == OUTPUT_CSV) {
        if (basis == BASIS_TOTALS)
            comparison_row(out,
                           &(ComparedFigure){"time", "all", NULL, "elapsed_ns", window_elapsed_ns(baseline),
                                             window_elapsed_ns(current), elapsed_percent_change(baseline, current)});
        return;
    }
    output_window(out, "baseline", "Baseline:", baseline);
    output_window(out, "current", "Current: ", current);
    output_basis(out, "Compares:", basis, baseline, current);
}
