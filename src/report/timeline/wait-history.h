/* Somebody's waiting step by step, by cause, and that of each CPU: what the charts of a page show. */
#pragma once

#include "alert/incident.h"
#include "analysis/blame.h"
#include "analysis/series.h"
#include "output/output.h"
#include "window/window.h"

#define CHARTED_CAUSE_LIMIT 4

typedef struct WaitRequest {
    /* With a baseline, the two side by side. Otherwise the window, from some time before `began_ns` on. */
    const Window *windows[N_SIDES];
    int64_t began_ns;
    const Frame *frame; /* of the current window */
    Scope scope;
    const char *subject;
    const Causes *causes;        /* of the scope, or NULL; the largest are told apart */
    Field holdup;                /* to show with them, or NO_FIELD */
    bool is_of_threads;          /* the windows have only some of the scope's */
    const Frame *baseline_frame; /* if there is that window */
} WaitRequest;

typedef struct WaitSide {
    const Window *window;
    Span span;
    size_t end_step;
    Outline outline;
    Incidents incidents;
} WaitSide;

enum {
    LINE_RUN_DELAY,
    LINE_P99,
    LINE_THROTTLED, /* which brings blame with it */
    LINE_HOLDUP,
    LINE_FIRST_CPU,
};

typedef struct CauseRates {
    double of[CHARTED_CAUSE_LIMIT];
} CauseRates;

/* A zeroed WaitHistory is empty, as is one of files that have no times. It borrows what the request points to. */
typedef struct WaitHistory {
    WaitRequest request;
    WaitSide sides[N_SIDES];
    size_t n_sides;
    const Cause *causes[CHARTED_CAUSE_LIMIT];
    size_t n_causes;
    Series series;
    ARRAY_OF(CauseRates) rates; /* by step */
} WaitHistory;

/* It must stay where it is. Clear it after a failure too. */
MUST_CHECK int wait_history_read(WaitHistory *history, const WaitRequest *request, Error *error);
void wait_history_clear(WaitHistory *history);

/* The waiting by cause, and its 99th percentile. */
void wait_history_chart_causes(const WaitHistory *history, Output *out);

/* Nothing for a single CPU. */
void wait_history_chart_cpus(const WaitHistory *history, Output *out);
