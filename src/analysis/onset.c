#include "analysis/onset.h"

#include <string.h>

#include "analysis/cgroup-select.h"
#include "analysis/series.h"
#include "base/clock.h"

#define MARK_REACH_NS (2 * NS_PER_MINUTE)

typedef struct Search {
    const Window *window;
    CgroupSet cgroups;
} Search;

static int read_span(const Search *search, Span span, Series *series, Error *error) {
    if (series_add_line(series, (Scope){search->cgroups}, FIELD_RUN_DELAY) < 0)
        return error_no_memory(error);
    return series_sample(series, search->window->history, &(EpochHeader){.span = span},
                         search->window->sum->tables[SECTION_CGROUPS].n_rows, error);
}

/* Long steps place the beginning roughly, so the two that it lies in are read again in short ones. */
static int find_beginning(const Search *search, const Series *coarse, const Surge *surge, EpochHeader *ret,
                          Error *error) {
    *ret = coarse->steps[surge->first];
    if (ret->n_epochs == 1)
        return 0;
    CLEANUP(series_clear) Series fine = {0};
    int r = read_span(search, (Span){coarse->steps[surge->first - 1].span.start_ns, ret->span.end_ns}, &fine, error);
    if (r < 0)
        return r;

    Points points = series_points(&fine, 0);
    double threshold = (surge->change.before + surge->change.after) / 2, excess = 0, most = 0;
    for (size_t i = points.n; i-- > 0;) {
        excess += (points.at[i].value - threshold) * points.at[i].weight;
        if (excess > most) {
            most = excess;
            *ret = fine.steps[i];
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

static bool find_surge(const Search *search, const Series *series, Surge *ret) {
    Points points = series_points(series, 0);
    size_t first_inside = 0;
    while (first_inside < points.n &&
           series->steps[first_inside].span.end_ns <= search->window->sum->header.span.start_ns)
        first_inside++;
    return surge_find(points.at, points.n, first_inside, fields[FIELD_RUN_DELAY].least, ret);
}

static int search_span(const Search *search, const Outline *outline, Span span, Onset *ret, Error *error) {
    CLEANUP(series_clear) Series series = {0};
    Surge surge;
    int r = read_span(search, span, &series, error);
    if (r < 0 || !find_surge(search, &series, &surge))
        return r;

    EpochHeader first;
    r = find_beginning(search, &series, &surge, &first, error);
    if (r < 0)
        return r;
    const EpochHeader *last = &series.steps[surge.end - 1], *calm = &series.steps[surge.first_calm];
    *ret = (Onset){
        .found = true,
        .began = {first.first, first.wall_start_ns},
        /* One low step may be a dip. */
        .over = surge.end + 1 < series.n_steps,
        .ended = {last->last, last->wall_start_ns ? last->wall_end_ns : 0},
        .calm_rate = surge.change.before,
        .surge_rate = surge.change.after,
        .calm = {calm->span.start_ns, calm[surge.n_calm - 1].span.end_ns},
        .surge = {first.span.start_ns, last->span.end_ns},
    };
    return find_mark(outline, &first, ret, error);
}

/* A deploy is no beginning, so the cgroups' forerunners count too. */
static int search_from(const Window *window, CgroupSet cgroups, const Outline *outline, int64_t start_ns, Onset *ret,
                       Error *error) {
    Span span = window->sum->header.span;
    AUTO_EPOCH Epoch *earlier = NULL;
    CLEANUP(cgroup_selection_clear) CgroupSelection selection = {0};
    ReadRequest request = {.span = {start_ns, span.start_ns}, .sections = SECTION_BIT(SECTION_CGROUP_INFO)};
    int r = cgroups.n_paths > 0 ? history_sum(window->history, &request, &earlier, error) : 0;
    if (r >= 0 && earlier)
        r = cgroup_follow(&selection, (const Epoch *[]){earlier, window->sum}, 2, cgroups, error);
    Search search = {window, selection.followed.n_paths > selection.named.n_paths ? selection.followed : cgroups};
    if (r >= 0)
        r = search_span(&search, outline, (Span){start_ns, span.end_ns}, ret, error);
    ret->with_replicas = selection.has_replicas;
    return r;
}

int onset_find(const Window *window, CgroupSet cgroups, int64_t earliest_ns, Onset *ret, Error *error) {
    static const int64_t reaches[] = {1, 16, 256};
    *ret = (Onset){0};
    CLEANUP(outline_clear) Outline outline = {0};
    int r = window->history->outline(window->history, &outline, error);
    if (r < 0 || outline.n_stretches == 0)
        return r;

    Span span = window->sum->header.span;
    int64_t available_ns = MAX(span.start_ns - MAX(outline.stretches[0].span.start_ns, earliest_ns), (int64_t)0);
    for (size_t i = 0; r >= 0 && !ret->found && i < N_ELEMENTS(reaches); i++) {
        bool all = span_length(span) > available_ns / reaches[i];
        int64_t reach_ns = all ? available_ns : span_length(span) * reaches[i];
        r = search_from(window, cgroups, &outline, span.start_ns - reach_ns, ret, error);
        if (all)
            break;
    }
    return r;
}

void onset_clear(Onset *onset) {
    free(onset->mark);
    *onset = (Onset){0};
}
