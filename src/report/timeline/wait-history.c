#include "report/timeline/wait-history.h"

#include <math.h>
#include <string.h>

#include "analysis/blame-groups.h"
#include "report/timeline/timeline.h"

#define MOST_STEPS 120
/* Each step costs by the number of cgroups. */
#define STEPS_OF_A_LARGE_HOST 48
#define LARGE_HOST_CGROUPS 300
#define SMALLEST_CAUSE_SHARE 0.02

void wait_history_clear(WaitHistory *history) {
    for (size_t i = 0; i < N_SIDES; i++) {
        outline_clear(&history->sides[i].outline);
        incidents_clear(&history->sides[i].incidents);
    }
    series_clear(&history->series);
    free(history->rates.items);
    *history = (WaitHistory){0};
}

static void choose_causes(WaitHistory *history, const Causes *causes) {
    for (size_t i = 0; causes && i < causes->n_items && history->n_causes < CHARTED_CAUSE_LIMIT; i++) {
        const Cause *cause = &causes->items[i];
        if (cause->kind != CAUSE_ASLEEP && cause->kind != CAUSE_UNATTRIBUTED &&
            (double)cause->ns >= SMALLEST_CAUSE_SHARE * (double)causes_waited_ns(causes))
            history->causes[history->n_causes++] = cause;
    }
}

static bool belongs_to(const WaitRequest *request, const Cause *single, const Cause *charted) {
    const CgroupTree *tree = &request->frame->tree;
    if (single->kind != charted->kind)
        return false;
    if (cause_is_neighbour_group(charted))
        return single->path && causes_group_of(request->causes, tree, single->path,
                                               cgroup_tree_place(tree, single->path).workload) == charted;
    Scope scope = request->scope;
    if (strcmp(single->path ?: "", charted->path ?: "") == 0 ||
        (single->kind == CAUSE_SELF && (scope.own_tasks || scope.cgroups.n_paths == 1)))
        return true;
    /* A cgroup that a deploy replaced goes with its successor. */
    const CgroupNode *former =
        request->baseline_frame ? cgroup_tree_find(&request->baseline_frame->tree, single->path) : NULL;
    const CgroupNode *later = cgroup_tree_find(tree, charted->path);
    return former && later && !cgroup_tree_find(tree, single->path) &&
           strcmp(cgroup_key(former), cgroup_key(later)) == 0;
}

static int add_causes(const Frame *frame, void *context, Error *error) {
    WaitHistory *history = context;
    CLEANUP(causes_clear) Causes causes = {0};
    uint64_t covered_ns = frame->epoch->tables[SECTION_BLAME].covered_ns, ns[CHARTED_CAUSE_LIMIT] = {0};
    int r = covered_ns > 0 && history->n_causes > 0 ? blame_causes(frame->epoch, history->request.scope, &causes, error)
                                                    : 0;
    for (size_t i = 0; i < causes.n_items; i++) {
        size_t at = 0;
        while (at < history->n_causes && !belongs_to(&history->request, &causes.items[i], history->causes[at]))
            at++;
        if (at < history->n_causes)
            sum_add(&ns[at], causes.items[i].ns);
    }
    CauseRates rates;
    for (size_t i = 0; i < CHARTED_CAUSE_LIMIT; i++)
        rates.of[i] = field_value(FIELD_RUN_DELAY, (Amount){ns[i], covered_ns});
    return r < 0 ? r : ARRAY_APPEND(history->rates, rates) < 0 ? error_no_memory(error) : 0;
}

static int add_lines(WaitHistory *history) {
    const WaitRequest *request = &history->request;
    const Field of_scope[LINE_FIRST_CPU] = {FIELD_RUN_DELAY, FIELD_P99, FIELD_THROTTLED,
                                            request->holdup == NO_FIELD ? FIELD_RUN_DELAY : request->holdup};
    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    int r = frame_add_cpus(request->frame, &cpus) ?: frame_add_cpus(request->baseline_frame ?: request->frame, &cpus);
    for (size_t i = 0; r == 0 && i < LINE_FIRST_CPU; i++)
        r = series_add_line(&history->series, request->scope, of_scope[i]);
    CPUSET_FOREACH(cpu, &cpus)
        r = r ?: series_add_line(&history->series, (Scope){.is_cpu = true, .cpu = cpu}, FIELD_RUN_DELAY);
    return r;
}

/* A short window has as long again before it, and a long one a quarter. */
static Span with_lead_up(Span window, int64_t began_ns, const Outline *outline) {
    int64_t start_ns = MIN(window.start_ns, began_ns), length_ns = window.end_ns - start_ns;
    int64_t lead_ns = MAX(MIN(MAX(length_ns, 20 * NS_PER_SECOND), INCIDENT_LEAD_UP_NS), length_ns / 4);
    Span recorded = outline_span(outline);
    return (Span){MAX(start_ns - lead_ns, recorded.start_ns), MIN(window.end_ns + lead_ns / 3, recorded.end_ns)};
}

static int read_side(WaitHistory *history, const Window *window, Error *error) {
    const WaitRequest *request = &history->request;
    History *source = window->history;
    WaitSide *side = &history->sides[history->n_sides++];
    side->window = window;
    int r = source->outline(source, &side->outline, error);
    if (r >= 0)
        r = source->incidents(source, 0, incidents_note, &side->incidents, error);
    if (r < 0 || side->outline.n_stretches == 0)
        return r < 0 ? r : error_set(error, ENODATA, "the window is no longer in history");

    EpochHeader bounds = window->sum->header;
    size_t n_steps = request->frame->tree.n_nodes > LARGE_HOST_CGROUPS ? STEPS_OF_A_LARGE_HOST : MOST_STEPS;
    if (!request->windows[BASELINE])
        bounds.span = with_lead_up(bounds.span, request->began_ns, &side->outline);
    int64_t step_ns = timeline_round_step(&bounds, request->windows[BASELINE] ? n_steps / 2 : n_steps);
    side->span = bounds.span;
    /* Steps that begin with the tiers' sums need no finer epochs. */
    if (!request->windows[BASELINE])
        bounds.span.start_ns -= bounds.span.start_ns % step_ns;
    r = series_read(&history->series, source, bounds.span, step_ns, error);
    side->end_step = history->series.n_steps;
    return r;
}

int wait_history_read(WaitHistory *history, const WaitRequest *request, Error *error) {
    *history = (WaitHistory){*request, .series = {.watch = add_causes, .context = history}};
    for (size_t i = 0; i < N_SIDES; i++)
        if (request->windows[i] &&
            (!request->windows[i]->sum->header.wall_start_ns || request->windows[i]->sum->header.n_epochs == 0))
            return 0;
    choose_causes(history, request->causes);
    int r = add_lines(history) < 0 ? error_no_memory(error) : 0;
    for (size_t i = 0; r >= 0 && i < N_SIDES; i++)
        r = request->windows[i] ? read_side(history, request->windows[i], error) : 0;
    return r;
}
