#include <string.h>

#include "base/clock.h"
#include "perfcmpctl/source.h"
#include "perfcmpctl/top/top.h"
#include "report/why/why-threads.h"
#include "report/why/why-write.h"
#include "window/gaps.h"

#define DEFAULT_LENGTH_NS (10 * NS_PER_SECOND)

static int read_outline(Top *top, History **ret_history, Outline *outline, Error *error) {
    int r = source_history(top->invocation, ret_history, error);
    if (r >= 0)
        r = (*ret_history)->outline(*ret_history, outline, error);
    return r >= 0 && outline->n_stretches == 0 ? error_set(error, ENODATA, "waiting for the first epoch") : r;
}

static int64_t newest_ns(const Outline *outline) {
    return outline->stretches[outline->n_stretches - 1].span.end_ns;
}

int top_begin(Top *top, Error *error) {
    Invocation *invocation = top->invocation;
    const WindowOptions *options = &invocation->window;
    top->length_ns = DEFAULT_LENGTH_NS;
    top->following = !options->since && !options->until && !options->around && !options->epochs && !options->incident;

    History *history;
    int r = source_history(invocation, &history, error);
    if (r >= 0 && options->last && top->following)
        r = duration_parse(options->last, &top->length_ns, error);
    if (r < 0 || (top->following && (options->last || !invocation->input)))
        return r;

    CLEANUP(window_clear) Window window = {0};
    r = source_window(invocation, 0, &window, error);
    if (r >= 0) {
        top->length_ns = span_length(window.sum->header.span);
        top->end_ns = window.sum->header.span.end_ns;
    }
    return r;
}

static void join_workloads(Top *top) {
    cgroup_selection_clear(&top->workloads);
    if (top->baseline &&
        cgroup_select(&top->workloads, (const Epoch *[]){top->baseline->window.sum, top->current->window.sum}, 2, NULL,
                      &top->notice) < 0)
        top->baseline = overview_free(top->baseline);
}

void top_arrange(Top *top) {
    Overview *current = top->current;
    if (!current || overview_arrange(current, top->order, top->filter, &top->trouble) < 0)
        return;
    for (size_t i = 0; top->selected_path && i < current->n_rows; i++)
        if (strcmp(current->rows[i]->path, top->selected_path) == 0)
            top->selected_row = i;
    top->selected_row = MIN(top->selected_row, current->n_rows - (current->n_rows > 0));
}

static int read_current(Top *top, bool force, Error *error) {
    History *history;
    CLEANUP(outline_clear) Outline outline = {0};
    int r = read_outline(top, &history, &outline, error);
    if (r < 0)
        return r;
    if (top->current && !force && !(top->following && top->end_ns != newest_ns(&outline)))
        return 0;
    if (top->following)
        top->end_ns = newest_ns(&outline);

    Overview *overview;
    r = overview_read(history, (Span){top->end_ns - top->length_ns, top->end_ns}, &overview, error);
    if (r < 0)
        return r;
    overview_free(top->current);
    top->current = overview;
    top->current->window.origin = top->invocation->input;
    join_workloads(top);
    return 0;
}

void top_refresh(Top *top, bool force) {
    force |= top->trouble.message[0] != '\0';
    top->trouble.message[0] = '\0';
    int r = read_current(top, force, &top->trouble);
    if (r < 0 && r != -ENODATA)
        source_disconnect(top->invocation);
    top_arrange(top);
}

void top_step(Top *top, int n_windows) {
    History *history;
    CLEANUP(outline_clear) Outline outline = {0};
    if (!top->current || read_outline(top, &history, &outline, &top->notice) < 0)
        return;

    /* From the real bounds, which in older history are wider than what was asked for. */
    Span shown = top->current->window.sum->header.span;
    int64_t skipped_ns = (abs(n_windows) - 1) * MIN(top->length_ns, 365 * NS_PER_DAY);
    int64_t oldest_ns = outline.stretches[0].span.start_ns;
    if (n_windows > 0) {
        top->end_ns = skip_gap_forward(&outline, shown.end_ns + skipped_ns) + top->length_ns;
        top->following = top->end_ns >= newest_ns(&outline);
    } else if (shown.start_ns <= oldest_ns) {
        error_write(&top->notice, 0, "This is the start of the history; - narrows the window.");
        return;
    } else {
        top->end_ns = MAX(skip_gap_backward(&outline, shown.start_ns - skipped_ns),
                          MIN(oldest_ns + top->length_ns, shown.start_ns));
        top->following = false;
    }
    top_refresh(top, true);
}

void top_pin_baseline(Top *top) {
    History *history;
    if (top->baseline)
        top->baseline = overview_free(top->baseline);
    else if (top->current && source_history(top->invocation, &history, &top->notice) >= 0 &&
             overview_read(history, top->current->window.sum->header.span, &top->baseline, &top->notice) >= 0)
        top->baseline->window.origin = top->invocation->input;
    join_workloads(top);
}

static int read_like(const Overview *shown, History *history, Window *ret, Error *error) {
    ReadRequest request = {.span = shown->window.sum->header.span, .sections = WHY_SECTIONS};
    *ret = (Window){.history = history, .origin = shown->window.origin};
    int r = history_sum(history, &request, &ret->sum, error);
    return r >= 0 && ret->sum->header.n_epochs == 0 ? error_set(error, ENODATA, "that window is no longer stored") : r;
}

static int explain(Top *top, bool of_threads, unsigned width, FILE *out, Error *error) {
    History *history;
    CLEANUP(window_clear) Window window = {0};
    CLEANUP(window_clear) Window baseline = {0};
    int r = source_history(top->invocation, &history, error);
    if (r >= 0)
        r = read_like(top->current, history, &window, error);
    if (r >= 0 && top->baseline)
        r = read_like(top->baseline, history, &baseline, error);
    if (r < 0)
        return r;

    const char *path = top->current->n_rows ? top->current->rows[top->selected_row]->path : "/";
    WhyRequest request = {&window, top->baseline ? &baseline : NULL, {&path, strcmp(path, "/") != 0}};
    CLEANUP(why_clear) Why why = {0};
    r = why_explain(&request, &why, error);
    Output output = {OUTPUT_TEXT, out, &(Style){"", "", "", "", "", "", width}};
    if (r >= 0 && of_threads)
        why_write_threads(&why, &output);
    else if (r >= 0)
        why_write(&why, "", &output);
    return r < 0 ? r : output_flush(&output, error);
}

void top_open_why(Top *top, bool of_threads, unsigned width) {
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = top->current ? open_memstream(&text, &size) : NULL;
    if (!out)
        return;
    int r = explain(top, of_threads, width, out, &top->notice);
    if (fclose(out) == 0 && r >= 0) {
        top->page = TAKE_PTR(text);
        top->first_page_line = 0;
    }
}
