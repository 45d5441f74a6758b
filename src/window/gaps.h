/* Moving through history as if it had no gaps. */
#pragma once

#include "store/history.h"

/* The first recorded moment at or after this one, and the last at or before it; this one if there is none. */
int64_t skip_gap_forward(const Outline *outline, int64_t time_ns);
int64_t skip_gap_backward(const Outline *outline, int64_t time_ns);

/* The moment that has half of a span's recorded time before it. */
int64_t recorded_middle(const Outline *outline, Span span);
