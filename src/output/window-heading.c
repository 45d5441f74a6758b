#include "output/window-heading.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/shell.h"
#include "base/text.h"
#include "model/section-facts.h"
#include "output/page.h"
#include "output/prose.h"
#include "window/wall-time.h"

static int64_t gap_ns(const EpochHeader *header) {
    return MAX(span_length(header->span) - (int64_t)header->covered_ns, (int64_t)0);
}

PRINTF_LIKE(2, 3) static void append(WindowBounds *bounds, const char *format, ...) {
    size_t length = strlen(bounds->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(bounds->text + length, sizeof bounds->text - length, format, arguments);
    va_end(arguments);
}

WindowBounds window_bounds(const Window *window) {
    const EpochHeader *header = &window->sum->header;
    WindowBounds bounds = {""};
    if (window->origin)
        text_escape_controls(bounds.text, WINDOW_ORIGIN_SIZE, window->origin);
    const char *untimed = facts_get(window->sum, FACT_UNTIMED);
    if (untimed && strcmp(untimed, UNTIMED_UNKNOWN) == 0)
        append(&bounds, ", length n/a");
    if (untimed)
        return bounds;

    append(&bounds, "%s", window->origin ? ", " : "");
    if (header->wall_start_ns)
        append(&bounds, "%s, ", wall_range_format(header->wall_start_ns, header->wall_end_ns).text);
    append(&bounds, "%s", duration_format((int64_t)header->covered_ns).text);
    if (header->first != header->last)
        append(&bounds, ", epochs %" PRIu64 "..%" PRIu64, header->first, header->last);
    else if (!window->origin)
        append(&bounds, ", epoch %" PRIu64, header->first);
    if (gap_ns(header) > 0)
        append(&bounds, ", with a gap of %s", duration_format(gap_ns(header)).text);
    return bounds;
}

static void add_json(JsonWriter *json, const char *key, const Window *window) {
    const EpochHeader *header = &window->sum->header;
    json_open_object(json, key);
    if (window->origin)
        json_add_message(json, "file", window->origin);
    else
        json_add_null(json, "file");
    json_add_measured(json, "start_ns", header->wall_start_ns != 0, (uint64_t)header->wall_start_ns);
    json_add_measured(json, "end_ns", header->wall_start_ns != 0, (uint64_t)header->wall_end_ns);
    json_add_measured(json, "covered_ns", facts_know_seconds(window->sum), header->covered_ns);
    json_add_measured(json, "gap_ns", facts_know_seconds(window->sum), (uint64_t)gap_ns(header));
    json_add_u64(json, "first_epoch", header->first);
    json_add_u64(json, "last_epoch", header->last);
    json_add_u64(json, "n_epochs", header->n_epochs);
    json_add_string(json, "note", *window->note ? window->note : NULL);
    json_close(json);
}

/* The name of a zone can mean several. */
static void add_to_page(Output *out, const char *label, const Window *window) {
    const char *host = facts_get(window->sum, FACT_HOSTNAME);
    int64_t wall_ns = window->sum->header.wall_start_ns;
    Word offset = wall_time_format_as(wall_ns, "%z");
    CLEANUP(prose_clear) Prose prose = {0};
    prose_add(&prose, "%s%s", label, *label ? " " : "");
    if (host)
        prose_add(&prose, "%s %s, ", *label ? "host" : "Host", host);
    prose_add(&prose, "%s.", window_bounds(window).text);
    if (wall_ns && strcmp(offset.text, "+0000") != 0)
        prose_add(&prose, " Times are in UTC%.3s:%s.", offset.text, offset.text + 3);
    prose_add(&prose, " %s", window->note);
    prose_write(&prose, out->style->dim, out);
}

void output_window(Output *out, const char *key, const char *label, const Window *window) {
    if (out->format == OUTPUT_JSON)
        add_json(&out->json, key, window);
    if (out->format == OUTPUT_HTML)
        add_to_page(out, label, window);
    if (out->format != OUTPUT_TEXT)
        return;
    output_text(out, "%s %s\n", label, window_bounds(window).text);
    if (*window->note)
        output_text(out, "%*s%s\n", (int)text_width(label) + 1, "", window->note);
}

void output_basis(Output *out, const char *label, Basis basis, const Window *baseline, const Window *current) {
    double change = elapsed_percent_change(baseline, current);
    if (out->format == OUTPUT_JSON) {
        json_add_string(&out->json, "compares", basis_name(basis));
        json_add_double(&out->json, "elapsed_pct_change", change);
    }
    CLEANUP(prose_clear) Prose prose = {0};
    prose_add(&prose, "%s %s", label, basis_name(basis));
    if (basis == BASIS_TOTALS && isfinite(change))
        prose_add(&prose, "; time elapsed %s -> %s, %+.2f%%", amount_format((uint64_t)window_elapsed_ns(baseline)).text,
                  amount_format((uint64_t)window_elapsed_ns(current)).text, change);
    out->failed |= prose.failed;
    output_text(out, "%s\n", prose.text.data ?: "");
    page_element(out, "p class=dim", "%s.", prose.text.data ?: "");
}

char *source_words(const Output *out, const char *origin, bool *failed) {
    const char *const options[][2] = {{"-i", origin}, {"-H", out->host}, {"--socket", out->socket}};
    CLEANUP(buffer_clear) Buffer words = {0};
    int r = buffer_printf(&words, "%s", "");
    for (size_t i = 0; r >= 0 && i < (origin ? 1 : N_ELEMENTS(options)); i++) {
        const char *value = options[i][1];
        if (value && (strcmp(value, "-") == 0 || !shell_can_name(value)))
            return NULL;
        r = value ? shell_add_word(&words, options[i][0]) ?: shell_add_word(&words, value) : 0;
    }
    *failed |= r < 0;
    return r < 0 ? NULL : TAKE_PTR(words.data);
}

void output_command(Output *out, const char *lead, const char *command, const Window *window, CgroupSet cgroups) {
    AUTO_FREE char *words = source_words(out, window->origin, &out->failed);
    CLEANUP(buffer_clear) Buffer chosen = {0};
    for (size_t i = 0; i < cgroups.n_paths; i++) {
        if (!shell_can_name(cgroups.paths[i]))
            return;
        out->failed |= shell_add_word(&chosen, "--cgroup") < 0 || shell_add_word(&chosen, cgroups.paths[i]) < 0;
    }
    if (words)
        output_text(out, "%s\n  perfcmpctl %s %s%s%s\n", lead, command, epochs_option(&window->sum->header).text, words,
                    chosen.data ?: "");
}
