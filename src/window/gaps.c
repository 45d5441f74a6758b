#include "window/gaps.h"

int64_t skip_gap_forward(const Outline *outline, int64_t time_ns) {
    for (size_t i = 0; i < outline->n_stretches; i++)
        if (outline->stretches[i].span.end_ns > time_ns)
            return MAX(time_ns, outline->stretches[i].span.start_ns);
    return time_ns;
}

int64_t skip_gap_backward(const Outline *outline, int64_t time_ns) {
    for (size_t i = outline->n_stretches; i-- > 0;)
        if (outline->stretches[i].span.start_ns < time_ns)
            return MIN(time_ns, outline->stretches[i].span.end_ns);
    return time_ns;
}

int64_t recorded_middle(const Outline *outline, Span span) {
    int64_t left_ns = outline_recorded_in(outline, span) / 2;
    for (size_t i = 0; i < outline->n_stretches; i++) {
        Span stretch = outline->stretches[i].span;
        if (span_overlap(stretch, span) > left_ns)
            return MAX(stretch.start_ns, span.start_ns) + left_ns;
        left_ns -= span_overlap(stretch, span);
    }
    return span.end_ns;
}
