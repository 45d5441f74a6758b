#include "perfcmpctl/commands/pages.h"

#include "analysis/blame-groups.h"
#include "output/page.h"
#include "output/window-heading.h"
#include "report/diff/cgroup-changes.h"
#include "report/diff/diff-heading.h"
#include "report/diff/standouts.h"
#include "report/limits/limits.h"
#include "report/profile/profile-page.h"
#include "report/sched/sched-build.h"
#include "report/sched/sched-write.h"
#include "report/timeline/wait-history.h"
#include "report/why/why-write.h"

/* Of the waiting. */
#define NOTABLE_THROTTLED_SHARE 0.1

static const char *subject_of(const Frame *frame, Scope scope) {
    return scope.cgroups.n_paths == 1  ? tree_name_of(&frame->tree, scope.cgroups.paths[0])
           : scope.cgroups.n_paths > 1 ? "the chosen cgroups"
                                       : "all tasks";
}

/* Of those that the answer opens with. */
static WaitRequest waiting_of(const Why *why, const Window *baseline, const Window *window) {
    WaitRequest request = {{baseline, window},
                           why->onset.found ? why->onset.surge.start_ns : INT64_MAX,
                           why_frame(why),
                           why_leading_scope(why),
                           .causes = why_leading_causes(why),
                           .holdup = why->holdup.field};
    const Victim *victim = why_leading_victim(why);
    if (why->holdup.field != NO_FIELD && why->holdup.node && !(victim && victim->node == why->holdup.node)) {
        request.scope = own_tasks_of(why->holdup.node);
        request.causes = NULL;
    } else if (why->holdup.field == NO_FIELD && why->quiet) {
        request.scope = (Scope){why->request->cgroups};
        request.causes = NULL;
    }
    request.subject = subject_of(request.frame, request.scope);
    request.is_of_threads = thread_filter_is_set(why->request->threads);
    return request;
}

static void write_limit(const Why *why, Output *out) {
    const Causes *causes = why_leading_causes(why);
    const Cause *cause = why->lead && why->lead->kind == CAUSE_THROTTLED ? why->lead : NULL;
    for (size_t i = 0; !cause && i < causes->n_items; i++)
        if (causes->items[i].kind == CAUSE_THROTTLED &&
            (double)causes->items[i].ns >= NOTABLE_THROTTLED_SHARE * (double)causes->run_delay_ns)
            cause = &causes->items[i];
    const CgroupNode *node = cause && !why->quiet ? cgroup_tree_find(why_tree(why), cause->path) : NULL;
    if (node && cgroup_is_real(node->path))
        limits_write_page(why_frame(why), node, out);
}

/* Against the time before, if there is any. `why` has read only a part of that. */
static int write_scheduler(const Why *why, Output *out, Error *error) {
    const Window *window = why->request->window;
    CLEANUP(window_clear) Window before = {0};
    CLEANUP(sched_view_clear) SchedView view = {{{window->sum}, .grouping = GROUP_ALL_CPUS}};
    if (why->baseline) {
        ReadRequest request = {.span = why->baseline->sum->header.span, .sections = SCHED_VIEW_SECTIONS};
        int r = history_sum(why->baseline->history, &request, &before.sum, error);
        if (r < 0)
            return r;
        view.request.epochs[BASELINE] = before.sum;
        view.request.epochs[CURRENT] = window->sum;
    }
    int r = sched_view_build(&view, error);
    if (r < 0)
        return r;
    if (why->baseline) {
        output_window(out, NULL, "The baseline, for BEFORE and for what follows:", why->baseline);
        diff_differences_write(&before, window, out);
    }
    sched_write_page(out, &view);
    return 0;
}

int why_page_write(const Why *why, const char *label, Output *out, Error *error) {
    const Why *told = why_told(why);
    const Window *window = why->request->window;
    WaitRequest request = waiting_of(told, NULL, window);
    CLEANUP(wait_history_clear) WaitHistory waits = {0};
    int r = why->measured ? wait_history_read(&waits, &request, error) : 0;
    if (r < 0)
        return r;

    why_write_story(why, label, out);
    wait_history_chart_causes(&waits, out);
    write_limit(told, out);
    why_write_evidence(told, out);
    wait_history_chart_cpus(&waits, out);
    why_write_flame_graph(told, out);
    CounterSides counted = {{window->sum}, 1, (const char *[]){NULL}};
    r = counter_tables_write(&counted, out, error) ?: write_scheduler(why, out, error);
    page_end(out);
    return r;
}

static void write_lead(const DiffInput *input, const SchedView *view, const Standouts *standouts, Output *out) {
    CLEANUP(prose_clear) Prose lead = {0};
    standouts_say_first(standouts, &input->comparison, &lead);
    double elapsed_change = elapsed_percent_change(input->baseline, input->current);
    if (lead.text.size == 0 && input->basis == BASIS_TOTALS && isfinite(elapsed_change))
        prose_add(&lead, "The time elapsed went from %s to %s.",
                  amount_format((uint64_t)window_elapsed_ns(input->baseline)).text,
                  amount_format((uint64_t)window_elapsed_ns(input->current)).text);
    if (lead.text.size == 0)
        sched_say_run_delay(&lead, view);
    out->failed |= lead.failed;
    const char *text = lead.text.data ?: "What changed";
    page_begin(out, text);
    diff_heading_write(input->baseline, input->current, input->basis, out);
    page_element(out, "h1", "%s", text);
}

/* Where waiting rose, `why` tells of it. */
static int read_waiting(const DiffInput *input, const WhyRequest *explained, Why *why, Causes *causes,
                        WaitHistory *waits, Error *error) {
    const Frame *frame = &input->comparison.frames[CURRENT];
    Scope scope = {input->comparison.selection->followed};
    WaitRequest request = {{input->baseline, input->current}, 0,      frame,   scope,
                           subject_of(frame, scope),          causes, NO_FIELD};
    int r = 0;
    if (explained && (r = why_explain_whole(explained, why, error)) >= 0) {
        request = waiting_of(why, input->baseline, input->current);
        /* Its forerunners have the baseline. */
        if (request.scope.own_tasks)
            request.scope.cgroups = cgroup_workload_if_moved(&why->selection, request.scope.cgroups.paths[0]);
    } else if (!explained && epoch_measured(frame->epoch, SECTION_BLAME)) {
        r = blame_grouped_causes(frame, scope, causes, error);
    }
    request.baseline_frame = &input->comparison.frames[BASELINE];
    bool is_measured = input->comparison.whole[BASELINE].of[FIELD_RUN_DELAY].covered_ns > 0 ||
                       input->comparison.whole[CURRENT].of[FIELD_RUN_DELAY].covered_ns > 0;
    return r < 0 || !is_measured ? r : wait_history_read(waits, &request, error);
}

int diff_page_write(const DiffInput *input, const SchedView *view, Field extra, Output *out, Error *error) {
    const Comparison *comparison = &input->comparison;
    const Epoch *const epochs[] = {input->baseline->sum, input->current->sum};
    Standouts standouts;
    standouts_find(comparison, &standouts);
    bool waits_more = standouts_have_more_waiting(&standouts);
    WhyRequest request = {input->current, input->baseline, comparison->selection->followed};
    CLEANUP(why_clear) Why why = {0};
    CLEANUP(causes_clear) Causes causes = {0};
    CLEANUP(wait_history_clear) WaitHistory waits = {0};
    int r = read_waiting(input, waits_more ? &request : NULL, &why, &causes, &waits, error);
    if (r < 0)
        return r;

    write_lead(input, view, &standouts, out);
    if (waits_more)
        why_write_story(&why, NULL, out);
    standouts_write(&standouts, comparison, out);
    if (!standouts.judged)
        sched_write_largest_changes(out, view);
    diff_differences_write(input->baseline, input->current, out);
    wait_history_chart_causes(&waits, out);
    if (waits_more) {
        write_limit(&why, out);
        why_write_evidence(&why, out);
    }
    wait_history_chart_cpus(&waits, out);
    cgroup_changes_write(comparison, extra, out);
    r = profile_page_write(epochs, comparison->selection, input->basis, out, error);
    r = r
            ?: counter_tables_write(
                   &(CounterSides){
                       {epochs[BASELINE], epochs[CURRENT]}, N_SIDES, input->invocation->cgroups, input->basis},
                   out, error);
    sched_write_page(out, view);
    page_end(out);
    return r;
}
