#include "render/window-heading.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/section-facts.h"
#include "query/wall-time.h"

static int64_t gap_ns(const EpochHeader *header) {
    return MAX(span_length(header->span) - (int64_t)header->covered_ns, (int64_t)0);
}

static void print_extent(FILE *out, const Window *window) {
    const EpochHeader *header = &window->sum->header;
    if (header->wall_start_ns)
        fprintf(out, "%s, ", wall_range_format(header->wall_start_ns, header->wall_end_ns).text);
    fputs(duration_format((int64_t)header->covered_ns).text, out);
    if (header->first != header->last)
        fprintf(out, ", epochs %" PRIu64 "..%" PRIu64, header->first, header->last);
    else if (!window->origin)
        fprintf(out, ", epoch %" PRIu64, header->first);
    if (gap_ns(header) > 0)
        fprintf(out, ", with a gap of %s", duration_format(gap_ns(header)).text);
}

void window_print_heading(FILE *out, const char *label, const Window *window) {
    bool timed = facts_know_seconds(window->sum);
    fprintf(out, "%s%s", label, *label ? " " : "");
    if (window->origin) {
        char origin[1024];
        text_escape_controls(origin, sizeof origin, window->origin);
        fprintf(out, "%s%s", origin, timed ? ", " : "");
    }
    if (timed)
        print_extent(out, window);
    fputc('\n', out);
    if (*window->note)
        fprintf(out, "%*s%s\n", *label ? (int)text_width(label) + 1 : 0, "", window->note);
}

void window_add_json(JsonWriter *json, const char *key, const Window *window) {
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
