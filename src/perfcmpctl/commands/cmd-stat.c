/* `stat` and `topdown`, which differ only in their columns. */
#include <ctype.h>

#include "base/text.h"
#include "output/window-heading.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/commands/diff-basis.h"
#include "perfcmpctl/commands/sched-options.h"
#include "perfcmpctl/source.h"
#include "perfcmpctl/terminal.h"
#include "report/stat/stat-write.h"

typedef struct StatRun {
    Invocation *invocation;
    StatRequest request;
    Words patterns; /* ends with NULL */
    Texts texts;    /* of the words */
    Window windows[STAT_SIDE_LIMIT];
    size_t n_windows;
    Basis basis;
    StatResult result;
} StatRun;

static void stat_run_clear(StatRun *run) {
    free(run->request.events.items);
    free(run->request.metrics.items);
    free(run->patterns.items);
    texts_clear(&run->texts);
    for (size_t i = 0; i < STAT_SIDE_LIMIT; i++)
        window_clear(&run->windows[i]);
    stat_result_clear(&run->result);
}

static size_t plain_item_length(const char *list) {
    return strcspn(list, ",");
}

static void add_word(StatRun *run, Words *words, const char *word) {
    run->texts.failed |= ARRAY_APPEND(*words, word) < 0;
}

/* The items of each occurrence of an option. The `ignored` characters before an item are dropped. */
static int split_option(StatRun *run, const char *option, size_t (*item_length)(const char *), const char *ignored,
                        Words *words, Error *error) {
    size_t position = 0;
    for (const char *list; (list = option_next(run->invocation, option, &position));)
        for (; *(list += strspn(list, ignored)); list += item_length(list)) {
            AUTO_FREE char *item = strndup(list, item_length(list));
            add_word(run, words, texts_keep(&run->texts, item ? text_strip(item) : NULL));
        }
    if (words->n == 0 && option_given(run->invocation, option) && !run->texts.failed)
        return usage_error(run->invocation, error, "--%s names nothing", option);
    return 0;
}

static int read_hints(Invocation *invocation, MachineHints *hints, Error *error) {
    const char *cpuid = option_value(invocation, "cpuid");
    const char *smt = option_value(invocation, "smt");
    hints->pmu_events = option_value(invocation, "pmu-events");
    if (cpuid && cpuid_parse(cpuid, &hints->cpuid, error) < 0)
        return usage_error(invocation, error, "--cpuid: %s", error->message);
    if (smt && strcasecmp(smt, "on") != 0 && strcasecmp(smt, "off") != 0)
        return usage_error(invocation, error, "--smt takes on or off, not '%s'", smt);
    if (smt)
        hints->smt = strcasecmp(smt, "on") == 0 ? SMT_ON : SMT_OFF;
    return 0;
}

static int check_separator(Invocation *invocation, Error *error) {
    const char *separator = option_value(invocation, "field-separator");
    if (separator && invocation->format != OUTPUT_TEXT)
        return usage_error(invocation, error, "-x goes with neither --json nor --csv");
    for (const char *c = separator; c && (c == separator || *c); c++)
        if (!*c || strchr("\".\n", *c) || isdigit((unsigned char)*c))
            return usage_error(invocation, error, "-x needs a separator without digits, points, quotes or line ends");
    return 0;
}

static int read_options(StatRun *run, Error *error) {
    Invocation *invocation = run->invocation;
    StatRequest *request = &run->request;
    bool is_topdown = invocation->command == &topdown_command || option_given(invocation, "topdown") ||
                      option_given(invocation, "td-level");
    uint64_t level = is_topdown;
    int r = option_number(invocation, "td-level", 1, 2, &level, error);
    if (r >= 0)
        r = grouping_option_read(invocation, "no-aggr", &request->grouping, error);
    if (r >= 0)
        r = read_hints(invocation, &request->hints, error);
    if (r >= 0)
        r = check_separator(invocation, error);
    if (r >= 0)
        r = split_option(run, "event", event_list_item_length, ", {}", &request->events, error);
    if (r >= 0)
        r = split_option(run, "metrics", plain_item_length, ", ", &request->metrics, error);
    if (r >= 0)
        r = split_option(run, "for-each-cgroup", plain_item_length, ", ", &run->patterns, error);
    for (const char **pattern = invocation->cgroups; *pattern; pattern++)
        add_word(run, &run->patterns, *pattern);
    add_word(run, &run->patterns, NULL);
    request->cgroups = run->patterns.items;

    /* Beside other events or metrics, the shares are metrics like any other. */
    bool has_others = request->events.n + request->metrics.n > 0;
    for (unsigned i = 1; has_others && i <= level; i++)
        add_word(run, &request->metrics, texts_format(&run->texts, "TopdownL%u", i));
    request->topdown_level = has_others ? 0 : (unsigned)level;
    request->metrics_only = (is_topdown && request->events.n == 0) || option_given(invocation, "metric-only");
    return r >= 0 && run->texts.failed ? error_no_memory(error) : r;
}

static int read_windows(StatRun *run, Error *error) {
    Invocation *invocation = run->invocation;
    /* A file may have rows for cgroups and CPUs without being asked, and holds little enough to read it all. */
    bool names_cgroups = run->request.cgroups[0] != NULL;
    SectionMask sections =
        invocation->input ? counts_sections(GROUP_BY_CPU, true) : counts_sections(run->request.grouping, names_cgroups);
    run->n_windows = invocation->window.versus ? 2 : 1;
    if (run->n_windows == 1 && (option_given(invocation, "totals") || option_given(invocation, "rates")))
        return usage_error(invocation, error, "--totals and --rates say how to compare, so they need --vs");
    if (run->n_windows == 1)
        return source_window(invocation, sections, &run->windows[0], error);
    int r = source_window_pair(invocation, sections, &run->windows[0], &run->windows[1], error);
    return r < 0 ? r : basis_read(invocation, &run->windows[0], &run->windows[1], &run->basis, error);
}

static int query(StatRun *run, Error *error) {
    const Epoch *epochs[STAT_SIDE_LIMIT] = {run->windows[0].sum, run->windows[1].sum};
    if (run->request.grouping == GROUP_ALL_CPUS)
        run->request.grouping = counts_own_grouping(epochs[run->n_windows - 1]);
    run->request.totals = run->basis == BASIS_TOTALS;
    int r = stat_query(&run->request, epochs, run->n_windows, &run->result, error);
    run->invocation->bad_usage |= r == -EINVAL;
    return r;
}

static int check_cache_level(const StatRun *run, Error *error) {
    const char *asked = option_value(run->invocation, "per-cache");
    Word recorded = word_format("L%u", run->result.rows[0].cpus.place[2]);
    if (!asked || !*asked || strcasecmp(asked, recorded.text) == 0)
        return 0;
    return error_set(error, ENODATA, "CPUs are grouped by the last level of cache only, which is %s here",
                     recorded.text);
}

static void write_windows(Output *out, const StatRun *run) {
    if (run->n_windows == 2)
        output_window(out, "baseline", "Baseline", &run->windows[0]);
    output_window(out, "window", run->n_windows == 2 ? "Current " : "Window", &run->windows[run->n_windows - 1]);
    if (run->n_windows == 2)
        output_basis(out, "Compares", run->basis, &run->windows[0], &run->windows[1]);
}

static void write_text(Output *out, const StatRun *run) {
    const Window *current = &run->windows[run->n_windows - 1];
    const StatResult *result = &run->result;
    /* Only a file from perf has no time of day, and it need not be of the whole system. */
    bool is_from_perf = current->origin && current->sum->header.wall_end_ns == 0;
    if (run->n_windows == 2 || !is_from_perf)
        write_windows(out, run);
    bool is_system_wide = !is_from_perf || result->has_cgroups || result->grouping != GROUP_ALL_CPUS;
    stat_print_title(is_system_wide ? "system wide" : current->origin, out->file);
    stat_write_text(out, result);
    stat_print_elapsed(result, out->file);
    stat_print_remarks(result, out->file);
}

static void show(const StatRun *run) {
    Output *out = &run->invocation->output;
    const char *separator = option_value(run->invocation, "field-separator");
    if (out->format == OUTPUT_JSON) {
        write_windows(out, run);
        stat_write_json(out, &run->result);
    } else if (out->format == OUTPUT_CSV || separator) {
        out->format = OUTPUT_CSV;
        out->csv_separator = !separator ? "," : strcmp(separator, "\\t") == 0 ? "\t" : separator;
        /* As in perf, -x has no heading, unless its columns are metrics. */
        out->csv_headed = separator && !run->result.metrics_only;
        stat_write_csv(out, &run->result);
        stat_print_remarks(&run->result, stderr);
    } else {
        write_text(output_begin(run->invocation), run);
    }
}

static int run_stat(Invocation *invocation, Error *error) {
    CLEANUP(stat_run_clear) StatRun run = {invocation};
    int r = read_options(&run, error);
    if (r >= 0)
        r = read_windows(&run, error);
    if (r >= 0)
        r = query(&run, error);
    if (r >= 0)
        r = check_cache_level(&run, error);
    if (r >= 0)
        show(&run);
    return r;
}

static const Option options[] = {
    {"topdown", 0, NULL, "the same as the command topdown"}, /* first, so that topdown can leave it out */
    {"event", 'e', "EVENTS", "show these events, separated by commas"},
    {"metrics", 'M', "METRICS", "show these metrics or metric groups, and their events"},
    {"td-level", 0, "LEVEL", "topdown shares down to level 1 or 2"},
    {"for-each-cgroup", 0, "CGROUPS", "rows for each of these, separated by commas; '*' for all"},
    {"per-core", 0, NULL, "a row for each core"},
    {"per-cache", 0, "[LEVEL]", "a row for each last-level cache"},
    {"per-die", 0, NULL, "a row for each die"},
    {"per-socket", 0, NULL, "a row for each socket"},
    {"per-node", 0, NULL, "a row for each NUMA node"},
    {"no-aggr", 'A', NULL, "a row for each CPU"},
    {"all-cpus", 'a', NULL, "as for perf; all CPUs are always counted"},
    {"metric-only", 0, NULL, "a column for each metric, and no counts"},
    {"field-separator", 'x', "SEP", "print fields separated by SEP, as perf stat -x does"},
    TOTALS_OPTION,
    RATES_OPTION,
    {"cpuid", 0, "ID", "the CPU that a file is from, as GenuineIntel-6-8F-8 or 0x410fd4f0"},
    {"smt", 0, "STATE", "on or off: whether SMT was on, for a file that does not tell"},
    {"pmu-events", 0, "DIR", "also load perf's pmu-events tree, or a folder of your own metrics"},
    {0},
};

const Command stat_command = {
    .name = "stat",
    .summary = "Show counters and metrics by cgroup and core, like perf stat",
    .examples = "  perfcmpctl stat --last 5m --vs 1h\n"
                "  perfcmpctl stat --for-each-cgroup system.slice,user.slice --per-socket\n"
                "  perfcmpctl stat -M Scheduler --metric-only -A\n",
    .takes = TAKES_QUERY | TAKES_VERSUS | TAKES_CGROUP,
    .options = options,
    .run = run_stat,
};

const Command topdown_command = {
    .name = "topdown",
    .summary = "Show where the CPU's pipeline slots went, by cgroup and core",
    .examples = "  perfcmpctl topdown --for-each-cgroup system.slice,user.slice --per-core\n"
                "  perfcmpctl topdown --cgroup nginx --td-level 2 --vs 1d\n"
                "  perfcmpctl topdown -i counts.csv --cpuid GenuineIntel-6-8F\n",
    .takes = TAKES_QUERY | TAKES_VERSUS | TAKES_CGROUP,
    .options = options + 1,
    .run = run_stat,
};
