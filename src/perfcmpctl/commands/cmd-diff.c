#include <string.h>

#include "base/text.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/commands/diff-basis.h"
#include "perfcmpctl/commands/pages.h"
#include "perfcmpctl/commands/sched-options.h"
#include "perfcmpctl/source.h"
#include "perfcmpctl/terminal.h"
#include "report/diff/cgroup-changes.h"
#include "report/diff/diff-heading.h"
#include "report/diff/standouts.h"
#include "report/sched/sched-build.h"
#include "report/sched/sched-write.h"

#define DIFF_SECTIONS (SCHED_VIEW_SECTIONS | FRAME_SECTIONS | TOPDOWN_SECTIONS)
#define HZ_LIMIT 100000

typedef struct Diff {
    DiffInput input;
    Window baseline;
    Window current;
    char *older_path;
    SchedView view;
    CgroupSelection selection;
    Field extra;
} Diff;

static void diff_clear(Diff *diff) {
    comparison_clear(&diff->input.comparison);
    cgroup_selection_clear(&diff->selection);
    sched_view_clear(&diff->view);
    window_clear(&diff->baseline);
    window_clear(&diff->current);
    free(diff->older_path);
}

static int read_hz(Invocation *invocation, uint64_t *hz, Error *error) {
    const char *text = option_value(invocation, "hz");
    if (!text)
        return 0;
    const char *comma = strchr(text, ',');
    Word first = word_format("%.*s", (int)strcspn(text, ","), text);
    if (text_parse_u64(first.text, &hz[0]) < 0 || text_parse_u64(comma ? comma + 1 : text, &hz[1]) < 0 ||
        MIN(hz[0], hz[1]) == 0 || MAX(hz[0], hz[1]) > HZ_LIMIT)
        return usage_error(invocation, error, "--hz takes each side's CONFIG_HZ, as in 250,1000, or one for both");
    return 0;
}

/* perf renames the file that it would overwrite, and its diff takes that of the default name. */
static int find_older_file(const char *path, char **ret, Error *error) {
    static const char perf_default[] = "perf.data.old";
    AUTO_FREE char *older = text_format("%s.old", path);
    if (!older)
        return error_no_memory(error);
    bool has_own = access(older, F_OK) == 0;
    if (!has_own && access(perf_default, F_OK) < 0)
        return error_set(error, ENOENT,
                         "there is no %s%s to compare %s with; name two files, or see one with `report -i`", older,
                         strcmp(older, perf_default) == 0 ? "" : " or perf.data.old", path);
    *ret = has_own ? TAKE_PTR(older) : strdup(perf_default);
    return *ret ? 0 : error_no_memory(error);
}

static int read_sides(Invocation *invocation, Diff *diff, Error *error) {
    char *const *files = invocation->operands;
    size_t n_files = invocation->n_operands;
    bool is_page = invocation->format == OUTPUT_HTML;
    SectionMask sections = is_page ? PAGE_SECTIONS : DIFF_SECTIONS;
    sections |= is_page ? SECTION_BIT(SECTION_STACKS) : BRIEF_BLAME;
    if (n_files == 0)
        return source_window_pair(invocation, sections, &diff->baseline, &diff->current, error);
    if (n_files > 2)
        return usage_error(invocation, error, "diff compares two files, not %zu", n_files);
    if (invocation->input || invocation->window.versus)
        return usage_error(invocation, error, "give files either as A B, or with -i and --vs");
    if (n_files == 2 && strcmp(files[0], "-") == 0 && strcmp(files[1], "-") == 0)
        return usage_error(invocation, error, "only one side can be standard input");

    /* Window options choose the same part of each file. */
    int r = source_window_in(invocation, files[n_files - 1], sections, &diff->current, error);
    if (r >= 0 && n_files == 1)
        r = find_older_file(files[0], &diff->older_path, error);
    return r < 0 ? r
                 : source_window_in(invocation, n_files == 1 ? diff->older_path : files[0], sections, &diff->baseline,
                                    error);
}

/* A file such as a profile can be read, but has nothing that any part compares. */
static int check_comparable(const Window *window, const Window *other, Error *error) {
    bool has_counts = epoch_measured(window->sum, SECTION_EVENTS) || epoch_measured(window->sum, SECTION_CPUS);
    if (window->origin && !has_counts && perf_stat_saved(other->sum))
        return error_set(error, ENODATA, "%s holds no counters to compare with those of %s", window->origin,
                         other->origin);
    SectionMask compared = DIFF_SECTIONS & ~(SECTION_BIT(SECTION_FACTS) | SECTION_BIT(SECTION_TOPOLOGY));
    for (Section section = 0; section < N_SECTIONS; section++)
        if (!window->origin || ((compared & SECTION_BIT(section)) && epoch_measured(window->sum, section)))
            return 0;
    return error_set(error, ENODATA,
                     "%s holds no scheduler statistics, cgroups or counters; for profiles, use `profile diff`",
                     window->origin);
}

static int compare_cgroups(Diff *diff, Error *error) {
    DiffInput *input = &diff->input;
    const Epoch *epochs[] = {diff->baseline.sum, diff->current.sum};
    /* The cgroups of perf stat's files are among the counters. */
    const char **patterns = diff_has_perf_stat(input) ? NULL : input->invocation->cgroups;
    const char *unmeasured = cgroups_unmeasured(epochs[CURRENT]) ?: cgroups_unmeasured(epochs[BASELINE]);
    if (unmeasured && patterns && *patterns)
        return error_set(error, ENODATA, "--cgroup needs figures by cgroup: %s", unmeasured);
    int r = cgroup_select(&diff->selection, epochs, N_SIDES, patterns, error);
    if (r >= 0)
        r = comparison_make(&input->comparison, &diff->baseline, &diff->current, &diff->selection, error);
    input->comparison.totals = input->basis == BASIS_TOTALS;
    uint64_t n_epochs = MIN(epochs[BASELINE]->header.n_epochs, epochs[CURRENT]->header.n_epochs);
    bool is_tested = input->basis == BASIS_RATES || option_given(input->invocation, "fail-if");
    return r < 0 || !is_tested || n_epochs < CHANGE_MIN_STEPS ? r : comparison_read_steps(&input->comparison, error);
}

static int show(const Diff *diff, Error *error) {
    Output *out = output_begin(diff->input.invocation);
    const DiffInput *input = &diff->input;
    if (out->format == OUTPUT_HTML)
        return diff_page_write(input, &diff->view, diff->extra, out, error) ?: output_flush(out, error);
    Standouts standouts;
    standouts_find(&input->comparison, &standouts);
    diff_heading_write(&diff->baseline, &diff->current, input->basis, out);
    diff_differences_write(&diff->baseline, &diff->current, out);
    standouts_write(&standouts, &input->comparison, out);
    sched_write(out, &diff->view);
    cgroup_changes_write(&input->comparison, diff->extra, out);
    CounterSides counted = {{diff->baseline.sum, diff->current.sum}, N_SIDES, input->invocation->cgroups, input->basis};
    return counter_tables_write(&counted, out, error) ?: output_flush(out, error);
}

static int run(Invocation *invocation, Error *error) {
    CLEANUP(diff_clear) Diff diff = {.input = {invocation, &diff.baseline, &diff.current}, .extra = NO_FIELD};
    SchedRequest *request = &diff.view.request;
    int r = sched_options_read(invocation, request, error);
    if (r >= 0)
        r = read_hz(invocation, request->hz, error);
    if (r >= 0)
        r = fail_if_check(invocation, error);
    if (r >= 0)
        r = option_field(invocation, "metric", false, &diff.extra, error);
    if (r >= 0)
        r = read_sides(invocation, &diff, error);
    if (r >= 0)
        r = check_comparable(&diff.baseline, &diff.current, error);
    if (r >= 0)
        r = check_comparable(&diff.current, &diff.baseline, error);
    if (r >= 0)
        r = basis_read(invocation, &diff.baseline, &diff.current, &diff.input.basis, error);
    if (r < 0)
        return r;

    request->totals = diff.input.basis == BASIS_TOTALS;
    request->epochs[0] = diff.baseline.sum;
    request->epochs[1] = diff.current.sum;
    r = sched_view_build(&diff.view, error);
    if (r >= 0)
        r = compare_cgroups(&diff, error);
    if (r >= 0)
        r = show(&diff, error);
    return r < 0 ? r : fail_if_judge(&diff.input, error);
}

const Command diff_command = {
    .name = "diff",
    .operands = "[[A] B]",
    .summary = "Show what changed between two windows or files",
    .examples = "  perfcmpctl diff --last 60s\n"
                "  perfcmpctl diff --last 10m --vs 1d --changed --per-socket\n"
                "  perfcmpctl diff --around deploy --html > deploy.html\n"
                "  perfcmpctl diff perf.data.old perf.data\n",
    .takes = TAKES_QUERY | TAKES_VERSUS | TAKES_CGROUP | TAKES_HTML,
    .options =
        (const Option[]){
            SCHED_OPTIONS,
            {"fail-if", 0, "CONDITION", "Exit with status 3 if it holds, as 'run_delay>+20%'; may be repeated"},
            {"metric", 'm', "NAME", "also show this metric of a rule in the table of cgroups"},
            TOTALS_OPTION,
            RATES_OPTION,
            {"hz", 0, "A[,B]", "the CONFIG_HZ of each side, where a file does not record it"},
            {0},
        },
    .run = run,
};
