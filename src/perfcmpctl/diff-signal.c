#include "perfcmpctl/diff-signal.h"

#include <math.h>

#include "base/clock.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/output.h"
#include "query/cgroup-select.h"
#include "query/condition.h"
#include "query/stat-cgroups.h"
#include "query/stat.h"
#include "render/standouts.h"

/* The cgroups of --cgroup, with those that the same workloads had before or after a deploy. */
typedef struct Scope {
    CgroupSelection selection;
    Comparison comparison;
} Scope;

static void scope_clear(Scope *scope) {
    comparison_clear(&scope->comparison);
    cgroup_selection_clear(&scope->selection);
}

static int compare(const DiffInput *input, Scope *scope, Error *error) {
    const Epoch *epochs[] = {input->baseline->sum, input->current->sum};
    int r = cgroup_select(&scope->selection, epochs[0], epochs[1], input->invocation->cgroups, error);
    if (r >= 0)
        r = cgroup_selection_follow_workloads(&scope->selection, epochs, N_ELEMENTS(epochs), error);
    if (r < 0)
        return r;
    return comparison_make(input->baseline, input->current, cgroup_selection_paths(&scope->selection),
                           scope->selection.n_paths, &scope->comparison, error);
}

static int print_standouts(const DiffInput *input, FILE *out, Error *error) {
    uint64_t n_epochs = MIN(input->baseline->sum->header.n_epochs, input->current->sum->header.n_epochs);
    /* Epochs vary in their rates, which says nothing of totals. */
    if (output_style()->width == 0 || n_epochs < CHANGE_MIN_STEPS || input->basis == BASIS_TOTALS)
        return 0;
    CLEANUP(scope_clear) Scope scope = {0};
    CLEANUP(standouts_clear) Standouts standouts = {0};
    int r = compare(input, &scope, error);
    if (r >= 0)
        r = standouts_find(&scope.comparison, &standouts, error);
    return r < 0 ? r
                 : standouts_print(&standouts, scope.selection.n_paths > 0 ? "chosen cgroups" : "host", output_style(),
                                   out, error);
}

/* Blame, which is large, is read with the steps, and so only when it is needed. */
const DiffPart standouts_diff_part = {CGROUP_TREE_SECTIONS, print_standouts};

int fail_if_check(Invocation *invocation, Error *error) {
    size_t position = 0;
    for (const char *text; (text = option_next(invocation, "fail-if", &position));) {
        Condition condition;
        int r = condition_parse(text, &condition, error);
        if (r >= 0 && measure_infos[condition.measure].host_only && invocation->cgroups[0])
            r = error_set(error, EINVAL, "%s is measured for the host only, not for --cgroup",
                          measure_infos[condition.measure].name);
        if (r < 0) {
            invocation->bad_usage = true;
            error_prefix(error, "--fail-if");
            return r;
        }
    }
    return 0;
}

/* perf stat's files have some of the measures as events, for all that they counted or for one cgroup. */
static int change_of_event(const DiffInput *input, Measure measure, bool in_total, Change *ret, Error *error) {
    static const char *const events[N_MEASURES][2] = {
        [MEASURE_CPU_TIME] = {"task-clock"},
        [MEASURE_SWITCHES] = {"context-switches"},
        [MEASURE_MIGRATIONS] = {"cpu-migrations"},
        [MEASURE_MAJOR_FAULTS] = {"major-faults"},
    };
    *ret = (Change){NAN, NAN};
    if (!events[measure][0])
        return 0;

    const Epoch *epochs[] = {input->baseline->sum, input->current->sum};
    CLEANUP(stat_cgroups_clear) StatCgroups cgroups = {0};
    CLEANUP(stat_result_clear) StatResult result = {0};
    const char **patterns = input->invocation->cgroups;
    int r = *patterns ? 0 : stat_cgroups_add_default(&cgroups, epochs[1], error);
    for (; *patterns && r >= 0; patterns++)
        r = stat_cgroups_add_matching(&cgroups, epochs, N_ELEMENTS(epochs), *patterns, error);
    if (r >= 0 && cgroups.n > 1)
        return error_set(error, ENODATA, "the cgroups of perf stat's files may overlap; choose one with --cgroup");
    StatRequest request = {.grouping = GROUP_ALL_CPUS, cgroups.paths, 1, 0, events[measure], &events[measure][1]};
    if (r >= 0)
        r = stat_query(&request, epochs, N_ELEMENTS(epochs), &result, error);
    for (size_t side = 0; r >= 0 && side < N_ELEMENTS(epochs); side++) {
        const StatFigure *figure = stat_figure(&result, 0, 0, side);
        double seconds = figure->covered_ns ? (double)figure->covered_ns / NS_PER_SECOND : NAN;
        *(side ? &ret->after : &ret->before) = (double)figure->value / (in_total ? 1 : seconds);
    }
    return r;
}

/* What happened in a gap is not known. */
static double seconds_without_gap(const Window *window) {
    double elapsed_ns = window_elapsed_ns(window);
    return elapsed_ns > (double)window->sum->header.covered_ns ? NAN : elapsed_ns / NS_PER_SECOND;
}

/* A total has no steps, so its figures alone decide. */
static int find_change(const DiffInput *input, const Scope *scope, const Condition *condition, bool in_total,
                       Change *ret, Error *error) {
    if (condition->on_elapsed) {
        *ret = (Change){window_elapsed_ns(input->baseline), window_elapsed_ns(input->current)};
        return 0;
    }
    if (diff_has_perf_stat(input))
        return change_of_event(input, condition->measure, in_total, ret, error);
    *ret = comparison_of_whole(&scope->comparison, condition->measure);
    if (in_total)
        *ret = (Change){round(ret->before * seconds_without_gap(input->baseline)),
                        round(ret->after * seconds_without_gap(input->current))};
    return 0;
}

static int judge(const DiffInput *input, const Scope *scope, const char *text, Error *error) {
    Condition condition;
    int r = condition_parse(text, &condition, error);
    if (r < 0)
        return r;
    const MeasureInfo *info = condition.on_elapsed ? &(MeasureInfo){ELAPSED_NAME, "time elapsed", UNIT_NS}
                                                   : &measure_infos[condition.measure];
    bool in_total = input->basis == BASIS_TOTALS && info->unit != UNIT_NS && !condition.per_second;
    Change change;
    r = find_change(input, scope, &condition, in_total, &change, error);
    if (r < 0)
        return r;

    Outcome outcome = condition_judge(&condition, &change);
    if (outcome == OUTCOME_NOT_MEASURED)
        return error_set(error, ENODATA, "cannot judge '%s': %s was not measured %s both windows", text, info->name,
                         in_total ? "throughout" : "in");
    Word (*format)(Measure, double) = in_total || condition.on_elapsed ? measure_format_total : measure_format;
    if (outcome != OUTCOME_NOT_MET)
        fprintf(stderr, "perfcmpctl: '%s' %s: %s went from %s to %s%s\n", text,
                outcome == OUTCOME_MET ? "holds" : "is not counted", info->phrase,
                format(condition.measure, change.before).text, format(condition.measure, change.after).text,
                outcome == OUTCOME_MET ? "" : ", which is within its normal variation");
    return outcome == OUTCOME_MET;
}

/* As rates, a job that took twice as long would pass. */
static bool basis_is_a_guess(const DiffInput *input) {
    return input->basis == BASIS_RATES && !option_given(input->invocation, "rates") &&
           perf_stat_saved(input->baseline->sum) && perf_stat_saved(input->current->sum) &&
           fabs(elapsed_percent_change(input->baseline, input->current)) > 1;
}

int fail_if_judge(const DiffInput *input, Error *error) {
    if (!option_given(input->invocation, "fail-if"))
        return 0;
    if (basis_is_a_guess(input))
        return usage_error(input->invocation, error,
                           "perf stat's rows of CPUs or cgroups do not tell a job from a "
                           "window of time, and these differ in length; give --fail-if --totals for a job, or --rates");
    CLEANUP(scope_clear) Scope scope = {0};
    int r = compare(input, &scope, error), status = 0;
    size_t position = 0;
    fflush(stdout);
    for (const char *text; r >= 0 && (text = option_next(input->invocation, "fail-if", &position));) {
        r = judge(input, &scope, text, error);
        status = r > 0 ? EXIT_CONDITION_HELD : status;
    }
    return r < 0 ? r : status;
}
