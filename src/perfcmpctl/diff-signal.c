#include "perfcmpctl/diff-signal.h"

#include "perfcmpctl/commands.h"
#include "perfcmpctl/output.h"
#include "query/cgroup-select.h"
#include "query/condition.h"
#include "render/standouts.h"

/* The cgroups of --cgroup, with those that the same workloads had before or after a deploy. */
typedef struct Scope {
    CgroupSelection selection;
    Names paths;
    Comparison comparison;
} Scope;

static void scope_clear(Scope *scope) {
    comparison_clear(&scope->comparison);
    names_clear(&scope->paths);
    cgroup_selection_clear(&scope->selection);
}

static int follow_workloads(Scope *scope, const Epoch *const *epochs, size_t n_epochs) {
    CLEANUP(names_clear) Names workloads = {0};
    Name name;
    int r = 0;
    for (size_t i = 0; r >= 0 && i < scope->selection.n_paths; i++)
        r = names_add(&scope->paths, scope->selection.paths[i], &name);
    for (size_t pass = 0; pass < 2 * n_epochs; pass++) {
        const Epoch *epoch = epochs[pass % n_epochs];
        const Table *info = &epoch->tables[SECTION_CGROUP_INFO];
        for (size_t row = 0; r >= 0 && row < info->n_rows; row++) {
            const char *path = epoch_text(epoch, table_keys(info, row)[CGROUP_INFO_KEY_CGROUP]);
            const char *workload = epoch_text(epoch, table_keys(info, row)[CGROUP_INFO_KEY_WORKLOAD]);
            if (pass < n_epochs && cgroup_selection_has(&scope->selection, path))
                r = names_add(&workloads, workload, &name);
            else if (pass >= n_epochs && *workload && names_find(&workloads, workload, &name))
                r = names_add(&scope->paths, path, &name);
        }
    }
    return r;
}

static int compare(const DiffInput *input, Scope *scope, Error *error) {
    const Epoch *epochs[] = {input->baseline->sum, input->current->sum};
    int r = cgroup_select(&scope->selection, epochs[0], epochs[1], input->invocation->cgroups, error);
    if (r < 0)
        return r;
    if (follow_workloads(scope, epochs, N_ELEMENTS(epochs)) < 0)
        return error_no_memory(error);
    return comparison_make(input->baseline, input->current, scope->paths.texts, scope->paths.n_texts,
                           &scope->comparison, error);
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
                 : standouts_print(&standouts, scope.paths.n_texts > 0 ? "chosen cgroups" : "host", output_style(), out,
                                   error);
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
