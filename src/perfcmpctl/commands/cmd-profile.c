#include <string.h>

#include "analysis/job.h"
#include "decode/symbols/debug-names.h"
#include "model/section-facts.h"
#include "perfcmpctl/commands/profile-exports.h"
#include "perfcmpctl/input-kinds.h"
#include "perfcmpctl/source.h"
#include "perfcmpctl/terminal.h"
#include "report/profile/branch-dump.h"
#include "report/profile/profile-write.h"

static const Option options[] = {
    {"sort", 's', "KEYS", "group by these of cgroup, comm, dso and symbol; -b has more"},
    {"dsos", 'd', "NAMES", "only these shared objects"},
    {"comms", 'C', "NAMES", "only these commands"},
    {"symbols", 'S', "NAMES", "only these symbols"},
    {"percentage", 0, "KIND", "absolute (of all samples; the default) or relative (of those that -d, -C and -S leave)"},
    {"period", 'p', NULL, "show the periods"},
    {"show-nr-samples", 'n', NULL, "show the number of samples"},
    {"field-separator", 't', "SEP", "put SEP between the columns"},
    {"call-graph", 'g', NULL, "count the time of callees too, and show who called whom"},
    {"folded", 0, NULL, "print a line for each call stack, for flame graph tools"},
    {"pprof", 0, "FILE", "write the call stacks in pprof's format"},
    {"flamegraph", 0, "FILE", "write a flame graph in SVG"},
    {"symbolize", 0, NULL, "name stripped functions from /usr/lib/debug and $DEBUGINFOD_URLS"},
    {"debug-dir", 0, "DIR", "the same, and from DIR/.build-id first"},
    {"branch-stack", 'b', NULL, "count branches instead of samples; with diff, the same as --baseline-only"},
    {"dump", 'D', NULL, "print every branch stack of a perf.data file"},
    {"compute", 'c', "METHOD", "diff: delta, delta-abs (the default), ratio, wdiff:W1,W2 or cycles"},
    {"formula", 'F', NULL, "diff: show how each result is computed"},
    {"baseline-only", 0, NULL, "diff: only the rows that both sides have"},
    {"order", 'o', "N", "diff: sort by the result of side N (default 1), or 0 for the baseline"},
    {0},
};

typedef struct Request {
    bool is_diff;
    Profile profile;
    ProfileDiff diff;
    CgroupSelection cgroups;
    Window windows[PROFILE_SIDE_LIMIT];
    size_t n_sides;
} Request;

static void request_clear(Request *request) {
    profile_clear(&request->profile);
    cgroup_selection_clear(&request->cgroups);
    for (size_t i = 0; i < PROFILE_SIDE_LIMIT; i++)
        window_clear(&request->windows[i]);
}

/* `names` ends with NULL. */
static int refuse_options(Invocation *invocation, const char *const *names, const char *reason, Error *error) {
    for (; *names; names++)
        if (option_given(invocation, *names))
            return usage_error(invocation, error, "--%s %s", *names, reason);
    return 0;
}

static int parse_diff(Invocation *invocation, Request *request, Error *error) {
    size_t n_files = invocation->n_operands - 1;
    if (n_files == 1 || n_files > PROFILE_SIDE_LIMIT)
        return usage_error(invocation, error, "`profile diff` compares 2 to %d files, or with none two windows",
                           PROFILE_SIDE_LIMIT);
    request->n_sides = MAX(n_files, (size_t)2);
    int r = refuse_options(invocation, (const char *const[]){"dump", "show-nr-samples", NULL},
                           "is not for `profile diff`", error);
    if (r == 0 && n_files > 0)
        r = refuse_options(invocation,
                           (const char *const[]){"input", "vs", "last", "since", "until", "epochs", "around", "window",
                                                 "incident", NULL},
                           "chooses a window, but files are compared whole; use -i FILE with --vs", error);
    uint64_t order = 1;
    if (r == 0)
        r = option_number(invocation, "order", 0, request->n_sides - 1, &order, error);
    if (r < 0)
        return r;

    request->diff = (ProfileDiff){.method = DIFF_DELTA_ABS, .order = (size_t)order};
    request->diff.baseline_only = option_given(invocation, "branch-stack") || option_given(invocation, "baseline-only");
    const char *method = option_value(invocation, "compute");
    r = method ? diff_method_parse(method, &request->diff, error) : 0;
    invocation->bad_usage |= r == -EINVAL;
    request->profile.query.subject = request->diff.method == DIFF_CYCLES ? PROFILE_OF_BLOCKS : PROFILE_OF_SAMPLES;
    return r;
}

static int parse_report(Invocation *invocation, Request *request, Error *error) {
    if (invocation->n_operands > 0)
        return usage_error(invocation, error, "`%s` is not `diff`; to read a file, use -i", invocation->operands[0]);
    request->n_sides = 1;
    request->profile.query.subject =
        option_given(invocation, "branch-stack") ? PROFILE_OF_BRANCHES : PROFILE_OF_SAMPLES;
    return refuse_options(invocation, (const char *const[]){"compute", "formula", "baseline-only", "order", "vs", NULL},
                          "is for `profile diff`", error);
}

static int parse_stacks(Invocation *invocation, Request *request, Error *error) {
    ProfileQuery *query = &request->profile.query;
    bool has_table = option_given(invocation, "call-graph"), exports = profile_exports_are_asked(invocation);
    invocation->skips_stacks = !has_table && !exports;
    if (invocation->skips_stacks)
        return 0;
    if (query->subject != PROFILE_OF_SAMPLES || option_given(invocation, "dump"))
        return usage_error(invocation, error, "call stacks do not go with branches");
    if (exports && request->n_sides > 2)
        return usage_error(invocation, error, "--folded, --pprof and --flamegraph compare two sides at most");
    unsigned n_printed = (unsigned)has_table + option_given(invocation, "folded");
    for (const char *const *name = (const char *const[]){"pprof", "flamegraph", NULL}; *name; name++)
        n_printed += strcmp(option_value(invocation, *name) ?: "", "-") == 0;
    if (n_printed > 1)
        return usage_error(invocation, error,
                           "only one of -g, --folded, --pprof and --flamegraph can have the standard output");
    query->subject = PROFILE_OF_STACKS;
    return has_table ? 0
                     : refuse_options(invocation, (const char *const[]){"json", "csv", NULL}, "is for the table of -g",
                                      error);
}

static int parse_query(Invocation *invocation, Request *request, Error *error) {
    ProfileQuery *query = &request->profile.query;
    query->comms = option_value(invocation, "comms");
    query->dsos = option_value(invocation, "dsos");
    query->symbols = option_value(invocation, "symbols");
    const char *percentage = option_value(invocation, "percentage");
    query->relative = percentage && strcasecmp(percentage, "relative") == 0;
    if (percentage && !query->relative && strcasecmp(percentage, "absolute") != 0)
        return usage_error(invocation, error, "--percentage is absolute or relative, not `%s`", percentage);
    const char *separator = option_value(invocation, "field-separator");
    if (separator && (!*separator || strchr(separator, '.')))
        return usage_error(invocation, error, "the separator must not be empty or hold a dot");

    bool of_branches = query->subject == PROFILE_OF_BRANCHES;
    const char *keys = option_value(invocation, "sort");
    if (!keys)
        keys = request->is_diff ? "dso,symbol"
               : of_branches    ? "comm,dso_from,symbol_from,symbol_to,cycles"
                                : "comm,dso,symbol";
    int r = sort_keys_parse(keys, of_branches, &query->keys, error);
    invocation->bad_usage |= r == -EINVAL;
    if (r == 0 && query->subject == PROFILE_OF_BLOCKS && !sort_keys_have(&query->keys, SORT_SYMBOL))
        return usage_error(invocation, error, "blocks are parts of symbols, so -c cycles needs the sort key symbol");
    return r;
}

static int read_windows(Invocation *invocation, Request *request, Error *error) {
    ProfileSubject subject = request->profile.query.subject;
    SectionMask sections = SECTION_BIT(SECTION_PROFILE);
    if (subject != PROFILE_OF_SAMPLES)
        sections |= SECTION_BIT(subject == PROFILE_OF_STACKS ? SECTION_STACKS : SECTION_BRANCHES);
    /* A cgroup that ran too little to be sampled is still a cgroup. */
    if (*invocation->cgroups)
        sections |= SECTION_BIT(SECTION_CGROUPS);
    if (*invocation->cgroups || (request->is_diff && sort_keys_have(&request->profile.query.keys, SORT_CGROUP))) {
        sections |= SECTION_BIT(SECTION_CGROUP_INFO);
        request->profile.query.cgroups = &request->cgroups;
    }
    if (!request->is_diff)
        return source_window(invocation, sections, request->windows, error);
    if (invocation->n_operands == 1)
        return source_window_pair(invocation, sections, &request->windows[0], &request->windows[1], error);
    int r = 0;
    for (size_t i = 0; r >= 0 && i < request->n_sides; i++)
        r = source_file_window(invocation, invocation->operands[1 + i], sections, &request->windows[i], error);
    return r;
}

static bool has_timed_branches(const Epoch *epoch) {
    const Table *branches = &epoch->tables[SECTION_BRANCHES];
    for (size_t row = 0; row < branches->n_rows; row++)
        if (table_values(branches, row)[BRANCH_CYCLES] > 0)
            return true;
    return false;
}

static int check_measured(const Window *window, ProfileSubject subject, Error *error) {
    const char *what = window->origin ? window->origin : "the window";
    const char *reason = facts_unavailable(window->sum, "profile");
    if (!epoch_measured(window->sum, SECTION_PROFILE))
        return error_set(error, ENODATA, "%s has no profile%s%s", what, reason ? ": " : "", reason ? reason : "");
    reason = stacks_unmeasured(window->sum);
    if (subject == PROFILE_OF_STACKS)
        return reason ? error_set(error, ENODATA, "%s has no call stacks: %s", what, reason) : 0;
    reason = facts_unavailable(window->sum, BRANCHES_SOURCE);
    if (subject != PROFILE_OF_SAMPLES && !epoch_measured(window->sum, SECTION_BRANCHES))
        return error_set(error, ENODATA, "%s has no branch stacks: %s", what,
                         reason ? reason
                                : "they take `perf record -b`, or `branches = yes` under [profile] in perfcmpd.conf");
    if (subject == PROFILE_OF_BLOCKS && !has_timed_branches(window->sum))
        return error_set(error, ENODATA, "%s has no cycles: its CPU does not time branches", what);
    return 0;
}

static bool has_rows(const Profile *profile) {
    for (size_t i = 0; i < profile->n_tables; i++)
        if (profile->tables[i].n_rows > 0)
            return true;
    return false;
}

/* Files of perf and of jobs compare totals, and windows of history rates. The former keep perf's order where it has
 * one. */
static int choose_gain(Invocation *invocation, Request *request, Error *error) {
    const Window *windows = request->windows;
    bool of_stacks = request->profile.query.subject == PROFILE_OF_STACKS;
    bool is_history = windows[0].sum->header.last > 1 || windows[1].sum->header.last > 1;
    Basis basis = BASIS_TOTALS;
    int r = is_history ? basis_choose(&windows[0], &windows[1], NULL, &basis, error) : 0;
    request->diff.baseline_scale =
        profile_baseline_scale(windows[0].sum, windows[1].sum, of_stacks ? SECTION_STACKS : SECTION_PROFILE, basis);
    request->diff.by_gain =
        (is_history || of_stacks) && !option_given(invocation, "compute") && !option_given(invocation, "order");
    return r;
}

static int symbolize(Invocation *invocation, Request *request, Error *error) {
    const char *given = option_value(invocation, "debug-dir");
    AUTO_FREE char *directory = given ? realpath(given, NULL) : NULL;
    if (given && !directory)
        return error_system(error, errno, "cannot open %s", given);
    for (size_t i = 0; (given || option_given(invocation, "symbolize")) && i < request->n_sides; i++)
        if (epoch_name_from_debug_files(request->windows[i].sum, directory) < 0)
            return error_no_memory(error);
    return 0;
}

static int show(Invocation *invocation, Request *request, Error *error) {
    const Epoch *sides[PROFILE_SIDE_LIMIT];
    for (size_t i = 0; i < request->n_sides; i++)
        sides[i] = request->windows[i].sum;
    Profile *profile = &request->profile;
    int r = profile->query.cgroups
                ? cgroup_select(&request->cgroups, sides, request->n_sides, invocation->cgroups, error)
                : 0;
    if (r >= 0 && request->n_sides == 2)
        r = choose_gain(invocation, request, error);
    if (r >= 0)
        r = symbolize(invocation, request, error) ?: profile_build(profile, sides, request->n_sides, error);
    if (r < 0)
        return r;
    if (request->is_diff)
        profile_diff_arrange(profile, &request->diff);
    if (profile->query.subject == PROFILE_OF_BLOCKS && !has_rows(profile))
        return error_set(error, ENODATA,
                         "the sides share no block; blocks need symbols, so the recorded programs must be at hand");

    ProfileView view = {
        .hints = runtime_hints_find(profile),
        .profile = profile,
        .windows = request->windows,
        .diff = request->is_diff ? &request->diff : NULL,
        .show_samples = option_given(invocation, "show-nr-samples"),
        .show_periods = option_given(invocation, "period"),
        .show_formula = option_given(invocation, "formula"),
        .separator = option_value(invocation, "field-separator"),
    };
    if (profile_exports_are_asked(invocation) &&
        ((r = profile_export(invocation, &view, error)) < 0 || !option_given(invocation, "call-graph")))
        return r;
    Output *out = output_begin(invocation);
    (out->format == OUTPUT_TEXT ? profile_write_text : profile_write_data)(out, &view);
    return 0;
}

typedef struct Dump {
    Invocation *invocation;
    bool begun;
} Dump;

static void dump_sample(const PerfSample *sample, void *context) {
    Dump *dump = context;
    if (!sample->branches)
        return;
    if (!dump->begun)
        output_begin(dump->invocation);
    dump->begun = true;
    branch_dump_print(sample, stdout);
}

static int dump_branches(Invocation *invocation, Error *error) {
    if (!invocation->input)
        return usage_error(invocation, error, "-D needs a perf.data file after -i: the daemon keeps no addresses");
    int r = refuse_options(invocation,
                           (const char *const[]){"json", "csv", "cgroup", "dsos", "comms", "symbols", "last", "since",
                                                 "around", "incident", NULL},
                           "does not go with -D, which prints all of a file as text", error);
    CLEANUP(input_close) Input input = {0};
    if (r == 0)
        r = input_open(invocation->input, &input, error);
    if (r < 0)
        return r;

    Dump dump = {invocation};
    AUTO_EPOCH Epoch *epoch = NULL;
    r = perf_data_read(&input, &(PerfProfileOptions){.watch = dump_sample, .context = &dump}, &epoch, error);
    if (r == 0 && !dump.begun)
        r = error_set(error, ENODATA, "it has no branch stacks, which take `perf record -b`");
    if (r < 0)
        error_prefix(error, "%s", input.name);
    return r;
}

static int run(Invocation *invocation, Error *error) {
    CLEANUP(request_clear) Request request = {0};
    request.is_diff = invocation->n_operands > 0 && strcmp(invocation->operands[0], "diff") == 0;
    int r = request.is_diff ? parse_diff(invocation, &request, error) : parse_report(invocation, &request, error);
    if (r >= 0)
        r = parse_stacks(invocation, &request, error);
    if (r >= 0 && option_given(invocation, "dump"))
        return dump_branches(invocation, error);
    if (r >= 0)
        r = parse_query(invocation, &request, error);
    if (r >= 0)
        r = read_windows(invocation, &request, error);
    for (size_t i = 0; r >= 0 && i < request.n_sides; i++)
        r = check_measured(&request.windows[i], request.profile.query.subject, error);
    return r < 0 ? r : show(invocation, &request, error);
}

const Command profile_command = {
    .name = "profile",
    .operands = "[diff [FILE FILE...]]",
    .summary = "Show in which functions the time went, and which of them changed",
    .examples = "  perfcmpctl profile --last 10m --cgroup nginx.service\n"
                "  perfcmpctl profile diff --last 10m --vs 1h -p\n"
                "  perfcmpctl profile diff -g --around deploy --flamegraph deploy.svg\n"
                "  perfcmpctl profile diff -c ratio perf.data.old perf.data\n"
                "  perfcmpctl profile -b -s symbol_from,weight -i perf.data\n",
    .takes = TAKES_QUERY | TAKES_VERSUS | TAKES_CGROUP,
    .options = options,
    .run = run,
};
