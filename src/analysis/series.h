/* A span of history read once, into a frame for each step, of which some lines are kept. */
#pragma once

#include "analysis/change.h"
#include "analysis/frame.h"
#include "store/history.h"

typedef struct Line {
    Scope scope;
    Field field;
} Line;

/* A zeroed Series is empty. It borrows its lines' paths. */
typedef struct Series {
    size_t value_limit; /* on steps times lines, where the user chooses the step; otherwise 0 */
    /* Optional: sees each step's frame, for what is no field. Returns 0 or fails. */
    int (*watch)(const Frame *frame, void *context, Error *error);
    void *context;
    Line *lines;
    size_t n_lines;
    size_t line_capacity;
    /* One for each step in which anything was recorded; longer than a step where history is coarser. */
    EpochHeader *steps;
    size_t n_steps;
    size_t step_capacity;
    Amount *amounts;
    size_t amount_capacity;
    Frame frame; /* of the step at hand */
} Series;

void series_clear(Series *series);

/* Before it is read. Lines of one scope cost least side by side. Returns 0 or -ENOMEM. */
MUST_CHECK int series_add_line(Series *series, Scope scope, Field field);

/* In steps of this length. */
MUST_CHECK int series_read(Series *series, History *history, Span span, int64_t step_ns, Error *error);

/*
 * In as many steps as the statistics want: 120, or down to 24 as each costs by the number of cgroups. If there are
 * fewer epochs than that and the bounds have their numbers, each is a step.
 */
MUST_CHECK int series_sample(Series *series, History *history, const EpochHeader *bounds, size_t n_cgroups,
                             Error *error);

static inline Amount series_amount(const Series *series, size_t line, size_t step) {
    return series->amounts[step * series->n_lines + line];
}

/* One line of a sampled series. Snapping to stored epochs can add a step at either end. */
typedef struct Points {
    Point at[128];
    size_t n;
} Points;

Points series_points(const Series *series, size_t line);
