/* diff --fail-if: judges conditions on the two windows, for the exit status. */
#include <math.h>

#include "analysis/condition.h"
#include "base/clock.h"
#include "perfcmpctl/commands/diff.h"
#include "report/stat/stat.h"

int fail_if_check(Invocation *invocation, Error *error) {
    size_t position = 0;
    for (const char *text; (text = option_next(invocation, "fail-if", &position));) {
        Condition condition;
        int r = condition_parse(text, &condition, error);
        if (r >= 0 && field_is_host_only(condition.field) && invocation->cgroups[0])
            r = error_set(error, EINVAL, "%s is measured for the host only, not for --cgroup",
                          fields[condition.field].metric);
        if (r < 0) {
            invocation->bad_usage = true;
            error_prefix(error, "--fail-if");
            return r;
        }
    }
    return 0;
}

/* perf stat's files have some of the fields as events, for all that they counted or for one cgroup. */
static int change_of_event(const DiffInput *input, Field field, bool in_total, Change *ret, Error *error) {
    const Epoch *epochs[] = {input->baseline->sum, input->current->sum};
    double counts[] = {NAN, NAN};
    int r = fields[field].event
                ? stat_event_counts(epochs, input->invocation->cgroups, fields[field].event, in_total, counts, error)
                : 0;
    *ret = (Change){counts[0], counts[1]};
    return r;
}

/* What happened in a gap is not known. */
static double seconds_without_gap(const Window *window) {
    double elapsed_ns = window_elapsed_ns(window);
    return elapsed_ns > (double)window->sum->header.covered_ns ? NAN : elapsed_ns / NS_PER_SECOND;
}

/* A total has no steps, so its figures alone decide. */
static int find_change(const DiffInput *input, const Condition *condition, bool in_total, Change *ret, Error *error) {
    if (condition->on_elapsed) {
        *ret = (Change){window_elapsed_ns(input->baseline), window_elapsed_ns(input->current)};
        return 0;
    }
    if (diff_has_perf_stat(input))
        return change_of_event(input, condition->field, in_total, ret, error);
    *ret = comparison_of_whole(&input->comparison, condition->field);
    if (in_total)
        *ret = (Change){round(ret->before * seconds_without_gap(input->baseline)),
                        round(ret->after * seconds_without_gap(input->current))};
    return 0;
}

static int judge(const DiffInput *input, const char *text, Error *error) {
    Condition condition;
    int r = condition_parse(text, &condition, error);
    if (r < 0)
        return r;
    const FieldInfo *info = condition.on_elapsed
                                ? &(FieldInfo){.unit = UNIT_WAIT, .metric = ELAPSED_NAME, .phrase = "time elapsed"}
                                : &fields[condition.field];
    bool in_total = input->basis == BASIS_TOTALS && info->unit != UNIT_WAIT && !condition.per_second;
    Change change;
    r = find_change(input, &condition, in_total, &change, error);
    if (r < 0)
        return r;

    Outcome outcome = condition_judge(&condition, &change);
    if (outcome == OUTCOME_NOT_MEASURED)
        return error_set(error, ENODATA, "cannot judge '%s': %s was not measured %s both windows", text, info->metric,
                         in_total ? "throughout" : "in");
    Word (*format)(Field, double) = in_total || condition.on_elapsed ? field_format_total : field_format;
    if (outcome != OUTCOME_NOT_MET)
        fprintf(stderr, "perfcmpctl: '%s' %s: %s went from %s to %s%s\n", text,
                outcome == OUTCOME_MET ? "holds" : "is not counted", info->phrase,
                format(condition.field, change.before).text, format(condition.field, change.after).text,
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
    int r = 0, status = 0;
    size_t position = 0;
    fflush(stdout);
    for (const char *text; r >= 0 && (text = option_next(input->invocation, "fail-if", &position));) {
        r = judge(input, text, error);
        status = r > 0 ? EXIT_CONDITION_HELD : status;
    }
    return r < 0 ? r : status;
}
