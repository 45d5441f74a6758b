#include "query/onset.h"

#include <string.h>

#include "base/clock.h"
#include "query/series.h"

#define MARK_REACH_NS (2 * NS_PER_MINUTE)

typedef struct Search {
    SeriesRequest request;
    Span window;
} Search;

static int read_span(Search *search, Span span, Series **ret, Error *error) {
    search->request.bounds = (EpochHeader){.span = span};
    return series_read(&search->request, ret, error);
}

/* Long steps place the beginning roughly, so the two that it lies in are read again in short ones. */
static int find_beginning(Search *search, const Series *coarse, const Surge *surge, EpochHeader *ret, Error *error) {
    *ret = coarse->steps[surge->first];
    if (ret->n_epochs == 1)
        return 0;
    AUTO_FREE Series *fine = NULL;
    int r = read_span(search, (Span){coarse->steps[surge->first - 1].span.start_ns, ret->span.end_ns}, &fine, error);
    if (r < 0)
        return r;

    double bar = (surge->change.before + surge->change.after) / 2, excess = 0, most = 0;
    for (size_t i = fine->n_steps; i-- > 0;) {
        const Point *point = &fine->whole[MEASURE_RUN_DELAY][i];
        excess += (point->value - bar) * point->weight;
        if (excess > most) {
            most = excess;
            *ret = fine->steps[i];
        }
    }
    return 0;
}

static int find_mark(const Outline *outline, const EpochHeader *first_step, Onset *onset, Error *error) {
    for (size_t i = outline->n_marks; i-- > 0;) {
        const Mark *mark = &outline->marks[i];
        int64_t lead_ns = first_step->span.start_ns - mark->time_ns;
        if (mark->time_ns > first_step->span.end_ns || lead_ns > MARK_REACH_NS || mark->kind == MARK_RESTART ||
            mark->kind == MARK_START)
            continue;
        onset->mark = strdup(mark->name);
        onset->mark_lead_ns = MAX(lead_ns, (int64_t)0);
        return onset->mark ? 0 : error_no_memory(error);
    }
    return 0;
}

static int search_from(Search *search, const Outline *outline, int64_t start_ns, Onset *ret, Error *error) {
    AUTO_FREE Series *series = NULL;
    int r = read_span(search, (Span){start_ns, search->window.end_ns}, &series, error);
    if (r < 0)
        return r;
    size_t first_inside = 0;
    while (first_inside < series->n_steps && series->steps[first_inside].span.end_ns <= search->window.start_ns)
        first_inside++;
    Surge surge;
    if (!surge_find(series->whole[MEASURE_RUN_DELAY], series->n_steps, first_inside,
                    measure_infos[MEASURE_RUN_DELAY].least, &surge))
        return 0;

    EpochHeader first;
    r = find_beginning(search, series, &surge, &first, error);
    if (r < 0)
        return r;
    const EpochHeader *last = &series->steps[surge.end - 1], *calm = &series->steps[surge.first_calm];
    *ret = (Onset){
        .found = true,
        .began = {first.first, first.wall_start_ns},
        /* One low step may be a dip. */
        .over = surge.end + 1 < series->n_steps,
        .ended = {last->last, last->wall_start_ns ? last->wall_end_ns : 0},
        .calm_rate = surge.change.before,
        .surge_rate = surge.change.after,
        .calm = {calm->span.start_ns, calm[surge.n_calm - 1].span.end_ns},
        .surge = {first.span.start_ns, last->span.end_ns},
    };
    return find_mark(outline, &first, ret, error);
}

int onset_find(const Window *window, const char *const *paths, size_t n_paths, Onset *ret, Error *error) {
    static const int64_t reaches[] = {1, 16, 256};
    *ret = (Onset){0};
    CLEANUP(outline_clear) Outline outline = {0};
    int r = window->history->outline(window->history, &outline, error);
    if (r < 0 || outline.n_stretches == 0)
        return r;

    Search search = {{.history = window->history,
                      .n_cgroups = window->sum->tables[SECTION_CGROUPS].n_rows,
                      .paths = paths,
                      .n_paths = n_paths},
                     window->sum->header.span};
    int64_t available_ns = MAX(search.window.start_ns - outline.stretches[0].span.start_ns, (int64_t)0);
    for (size_t i = 0; r >= 0 && !ret->found && i < N_ELEMENTS(reaches); i++) {
        bool all = span_length(search.window) > available_ns / reaches[i];
        int64_t reach_ns = all ? available_ns : span_length(search.window) * reaches[i];
        r = search_from(&search, &outline, search.window.start_ns - reach_ns, ret, error);
        if (all)
            break;
    }
    return r;
}

void onset_clear(Onset *onset) {
    free(onset->mark);
    *onset = (Onset){0};
}
