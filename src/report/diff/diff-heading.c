#include "report/diff/diff-heading.h"

#include "base/text.h"
#include "output/comparison-csv.h"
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

static void list_differences(const HostChanges *host, Output *out) {
    Result table = {out, "differences"};
    for (const HostChange *change = host->changes; change < host->changes + host->n_changes; change++) {
        result_row(&table);
        json_add_string(&out->json, "name", change->name);
        json_add_string(&out->json, "baseline", change->baseline);
        json_add_string(&out->json, "current", change->current);
    }
    result_end(&table);
}

void diff_heading_write(const Window *baseline, const Window *current, Basis basis, Output *out) {
    if (out->format == OUTPUT_CSV) {
        if (basis == BASIS_TOTALS)
            comparison_row(out,
                           &(ComparedFigure){"time", "all", NULL, "elapsed_ns", window_elapsed_ns(baseline),
                                             window_elapsed_ns(current), elapsed_percent_change(baseline, current)});
        return;
    }
    CLEANUP(host_changes_clear) HostChanges host = {0};
    out->failed |= host_changes_find(&host, baseline->sum, current->sum) < 0;
    if (out->failed)
        return;
    output_window(out, "baseline", "Baseline:", baseline);
    output_window(out, "current", "Current: ", current);
    output_basis(out, "Compares:", basis, baseline, current);
    (out->format == OUTPUT_JSON ? list_differences : print_differences)(&host, out);
}
