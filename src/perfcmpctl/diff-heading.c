#include "perfcmpctl/diff-heading.h"
#include "base/text.h"
#include "perfcmpctl/output.h"
#include "query/host-changes.h"
#include "render/window-heading.h"

static int print(const DiffInput *input, FILE *out, Error *error) {
    CLEANUP(host_changes_clear) HostChanges host = {0};
    if (host_changes_find(&host, input->baseline->sum, input->current->sum) < 0)
        return error_no_memory(error);

    window_print_heading(out, "Baseline:", input->baseline);
    window_print_heading(out, "Current: ", input->current);
    basis_print_heading(out, "Compares:", input->basis, input->baseline, input->current);
    size_t width = 0;
    for (size_t i = 0; i < host.n_changes; i++)
        width = MAX(width, text_width(host.changes[i].name));
    const Style *style = output_style();
    for (size_t i = 0; i < host.n_changes; i++) {
        const HostChange *change = &host.changes[i];
        fprintf(out, "%s%-9s %-*s%s  %s -> %s\n", style->notice, i == 0 ? "Differs:" : "", (int)width, change->name,
                style->reset, change->baseline ? change->baseline : "(absent)",
                change->current ? change->current : "(absent)");
    }
    if (host.n_more > 0)
        fprintf(out, "%-9s and %zu more\n", "", host.n_more);
    fputc('\n', out);
    return 0;
}

static int add_json(const DiffInput *input, JsonWriter *json, Error *error) {
    CLEANUP(host_changes_clear) HostChanges host = {0};
    if (host_changes_find(&host, input->baseline->sum, input->current->sum) < 0)
        return error_no_memory(error);

    window_add_json(json, "baseline", input->baseline);
    window_add_json(json, "current", input->current);
    basis_add_json(json, input->basis, input->baseline, input->current);
    json_open_array(json, "differences");
    for (size_t i = 0; i < host.n_changes; i++) {
        json_open_object(json, NULL);
        json_add_string(json, "name", host.changes[i].name);
        json_add_string(json, "baseline", host.changes[i].baseline);
        json_add_string(json, "current", host.changes[i].current);
        json_close(json);
    }
    json_close(json);
    return 0;
}

static int print_csv(const DiffInput *input, FILE *out, Error *error) {
    (void)error;
    comparison_csv_heading(out);
    if (input->basis == BASIS_TOTALS)
        comparison_csv_row(out, &(ComparedFigure){"time", "all", NULL, "elapsed_ns", window_elapsed_ns(input->baseline),
                                                  window_elapsed_ns(input->current),
                                                  elapsed_percent_change(input->baseline, input->current)});
    return 0;
}

const DiffPart heading_diff_part = {HOST_CHANGES_SECTIONS, print, add_json, print_csv};
