#include "analysis/series.h"

#include <math.h>

#include "base/array.h"
#include "store/store-settings.h"

#define MOST_STEPS 120
#define FEWEST_STEPS 24
#define CGROUP_STEP_BUDGET 24000

void series_clear(Series *series) {
    frame_clear(&series->frame);
    free(series->lines);
    free(series->steps);
    free(series->amounts);
    *series = (Series){0};
}

int series_add_line(Series *series, Scope scope, Field field) {
    if (ARRAY_RESERVE(series->lines, series->line_capacity, series->n_lines + 1) < 0)
        return -ENOMEM;
    series->lines[series->n_lines++] = (Line){scope, field};
    return 0;
}

static bool same_scope(const Scope *a, const Scope *b) {
    return a->cgroups.paths == b->cgroups.paths && a->cgroups.n_paths == b->cgroups.n_paths &&
           a->own_tasks == b->own_tasks && a->is_cpu == b->is_cpu && a->cpu == b->cpu;
}

static int add_step(Epoch **epoch, void *context, Error *error) {
    Series *series = context;
    size_t first = series->n_steps * series->n_lines;
    if (series->value_limit > 0 && first + series->n_lines > series->value_limit)
        return error_set(error, E2BIG, "that is more than %zu values; choose a longer --step", series->value_limit);
    if (ARRAY_RESERVE(series->steps, series->step_capacity, series->n_steps + 1) < 0 ||
        ARRAY_RESERVE(series->amounts, series->amount_capacity, first + series->n_lines) < 0)
        return error_no_memory(error);
    const Frame *frame = &series->frame;
    int r = frame_build(&series->frame, *epoch, FRAME_SECTIONS, error);
    if (r < 0)
        return r;

    series->steps[series->n_steps++] = (*epoch)->header;
    for (size_t i = 0, n; i < series->n_lines; i += n) {
        const Line *lines = series->lines + i;
        Field wanted[N_FIELDS];
        for (n = 0; i + n < series->n_lines && n < N_FIELDS && same_scope(&lines[n].scope, &lines->scope); n++)
            wanted[n] = lines[n].field;
        frame_amounts(frame, lines->scope, wanted, n, series->amounts + first + i);
    }
    return series->watch ? series->watch(frame, series->context, error) : 0;
}

static int read_steps(Series *series, History *history, ReadRequest request, Error *error) {
    for (const Line *line = series->lines; line < series->lines + series->n_lines; line++)
        request.sections |= line->scope.is_cpu ? FRAME_CPU_SECTIONS : field_sections(line->field);
    request.sections |= series->watch ? 0 : BRIEF_BLAME;
    int r = history->read(history, &request, add_step, series, error);
    frame_clear(&series->frame);
    return r;
}

int series_read(Series *series, History *history, Span span, int64_t step_ns, Error *error) {
    return span_length(span) > 0 ? read_steps(series, history, (ReadRequest){.span = span, .step_ns = step_ns}, error)
                                 : 0;
}

/* 0 if it is shorter than any. */
static int64_t longest_sum_within(int64_t step_ns) {
    int64_t sum_ns = 0;
    for (unsigned tier = 1; tier < N_TIERS && tier_step_ns(tier) <= step_ns; tier++)
        sum_ns = tier_step_ns(tier);
    return sum_ns;
}

int series_sample(Series *series, History *history, const EpochHeader *bounds, size_t n_cgroups, Error *error) {
    size_t n_steps = MIN(MAX(CGROUP_STEP_BUDGET / (n_cgroups + 1), (size_t)FEWEST_STEPS), (size_t)MOST_STEPS);
    if (bounds->first > 0 && bounds->last - bounds->first < n_steps)
        return read_steps(series, history, (ReadRequest){bounds->first, bounds->last, bounds->span, 0, STEP_FINEST},
                          error);
    Span span = bounds->span;
    /* Steps that are made of whole sums need no finer epochs. The first takes in what lies before those. */
    int64_t step_ns = span_length(span) / (int64_t)n_steps + 1, sum_ns = longest_sum_within(step_ns + step_ns / 8);
    if (sum_ns > 0 && span_length(span) / MAX(step_ns / sum_ns * sum_ns, sum_ns) < MOST_STEPS) {
        step_ns = MAX(step_ns / sum_ns * sum_ns, sum_ns);
    } else {
        sum_ns = longest_sum_within(step_ns / 2);
        if (sum_ns == 0)
            return series_read(series, history, span, step_ns, error);
        step_ns = (step_ns + sum_ns - 2) / sum_ns * sum_ns;
    }
    int64_t second_ns = (span.start_ns + step_ns + sum_ns / 2) / sum_ns * sum_ns;
    return series_read(series, history, (Span){span.start_ns, second_ns}, STEP_WHOLE, error)
               ?: series_read(series, history, (Span){second_ns, span.end_ns}, step_ns, error);
}

Points series_points(const Series *series, size_t line) {
    Points points = {.n = MIN(series->n_steps, N_ELEMENTS(points.at))};
    for (size_t step = 0; step < points.n; step++) {
        Amount amount = series_amount(series, line, step);
        double value = field_value(series->lines[line].field, amount);
        if (!isnan(value))
            points.at[step] = (Point){value, (double)amount.covered_ns};
    }
    return points;
}
