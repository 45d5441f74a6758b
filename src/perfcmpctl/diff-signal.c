#include "perfcmpctl/diff-signal.h"

#include "perfcmpctl/commands.h"
#include "perfcmpctl/output.h"
#include "query/cgroup-select.h"
#include "query/condition.h"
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
    if (output_style()->width == 0 || n_epochs < CHANGE_MIN_STEPS)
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

int fail_if_judge(const DiffInput *input, Error *error) {
    if (!option_given(input->invocation, "fail-if"))
        return 0;
    CLEANUP(scope_clear) Scope scope = {0};
    int r = compare(input, &scope, error), status = 0;
    size_t position = 0;
    fflush(stdout);
    for (const char *text; r >= 0 && (text = option_next(input->invocation, "fail-if", &position));) {
        Condition condition;
        r = condition_parse(text, &condition, error);
        if (r < 0)
            break;
        Change change = comparison_of_whole(&scope.comparison, condition.measure);
        Outcome outcome = condition_judge(&condition, &change);
        if (outcome == OUTCOME_NOT_MEASURED)
            return error_set(error, ENODATA, "cannot judge '%s': %s was not measured in both windows", text,
                             measure_infos[condition.measure].name);
        if (outcome != OUTCOME_NOT_MET)
            fprintf(stderr, "perfcmpctl: '%s' %s: %s went from %s to %s%s\n", text,
                    outcome == OUTCOME_MET ? "holds" : "is not counted", measure_infos[condition.measure].phrase,
                    measure_format(condition.measure, change.before).text,
                    measure_format(condition.measure, change.after).text,
                    outcome == OUTCOME_MET ? "" : ", which is within its normal variation");
        status = outcome == OUTCOME_MET ? EXIT_CONDITION_HELD : status;
    }
    return r < 0 ? r : status;
}
