#include "query/window.h"

#include "base/clock.h"
#include "base/quantity.h"

void window_clear(Window *window) {
    epoch_free(window->sum);
    *window = (Window){0};
}

int window_resolve(History *history, const WindowOptions *options, ReadRequest *ret, Error *error) {
    CLEANUP(outline_clear) Outline outline = {0};
    int r = history->outline(history, &outline, error);
    if (r < 0)
        return r;
    if (outline.n_stretches == 0)
        return error_set(error, ENODATA, "there is no history yet");
    *ret = (ReadRequest){.span = {0, outline.stretches[outline.n_stretches - 1].span.end_ns}};
    if (options->epochs) {
        char *rest;
        ret->first_epoch = strtoull(options->epochs, &rest, 10);
        ret->last_epoch = *rest ? strtoull(rest + 2, NULL, 10) : ret->first_epoch;
    } else if (options->last || outline.live) {
        int64_t length_ns = 60 * NS_PER_SECOND;
        r = options->last ? duration_parse(options->last, &length_ns, error) : 0;
        ret->span.start_ns = ret->span.end_ns - length_ns;
    } else
        ret->span.end_ns++;
    return r;
}

static int read_request(History *history, ReadRequest request, SectionMask sections, Window *ret, Error *error) {
    request.sections = sections;
    window_clear(ret);
    ret->history = history;
    int r = history_sum(history, &request, &ret->sum, error);
    return r >= 0 && ret->sum->header.n_epochs == 0 ? error_set(error, ENODATA, "there is too little history") : r;
}

int window_read(History *history, const WindowOptions *options, SectionMask sections, Window *ret, Error *error) {
    ReadRequest request;
    int r = window_resolve(history, options, &request, error);
    return r < 0 ? r : read_request(history, request, sections, ret, error);
}

int window_read_pair(History *history, const WindowOptions *options, SectionMask sections, Window *ret_baseline,
                     Window *ret_current, Error *error) {
    int r = window_read(history, options, sections, ret_current, error);
    if (r < 0)
        return r;
    Span span = ret_current->sum->header.span;
    ReadRequest before = {.span = {span.start_ns - span_length(span), span.start_ns}};
    r = read_request(history, before, sections, ret_baseline, error);
    if (r != -ENODATA)
        return r;
    r = read_request(history, (ReadRequest){.span = {span_middle(span), span.end_ns}}, sections, ret_current, error);
    before.span.end_ns = span_middle(span);
    return r < 0 ? r : read_request(history, before, sections, ret_baseline, error);
}
