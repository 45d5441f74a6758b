#include "query/measure.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/section-blame.h"
#include "model/section-schedstat.h"

const MeasureInfo measure_infos[N_MEASURES] = {
    [MEASURE_RUN_DELAY] = {"run_delay", "run delay", UNIT_NS_PER_SECOND, .least = 5e6},
    [MEASURE_CPU_TIME] = {"cpu_time", "CPU time", UNIT_NS_PER_SECOND, .least = 2e7},
    [MEASURE_THROTTLED] = {"throttled", "throttled time", UNIT_NS_PER_SECOND, .least = 5e6},
    [MEASURE_STEAL] = {"steal", "steal time", UNIT_NS_PER_SECOND, .host_only = true, .least = 2e7},
    [MEASURE_PCOUNT] = {"pcount", "timeslices", UNIT_PER_SECOND, .least = 200},
    [MEASURE_SWITCHES] = {"switches", "context switches", UNIT_PER_SECOND, .least = 200},
    [MEASURE_MIGRATIONS] = {"migrations", "migrations", UNIT_PER_SECOND, .least = 50},
    [MEASURE_MAJOR_FAULTS] = {"major_faults", "major faults", UNIT_PER_SECOND, .least = 10},
    [MEASURE_SCHED_COUNT] = {"sched_count", "schedule() calls", UNIT_PER_SECOND, .host_only = true, .least = 200},
    [MEASURE_TTWU_COUNT] = {"ttwu_count", "wake-ups", UNIT_PER_SECOND, .host_only = true, .least = 200},
    [MEASURE_P50] = {"p50", "median wait", UNIT_NS, .least = 2e5},
    [MEASURE_P99] = {"p99", "p99 wait", UNIT_NS, .least = 1e6},
    [MEASURE_LONGEST] = {"longest", "longest wait", UNIT_NS, .least = 1e7},
    [MEASURE_STARVING] = {"starving", "wait in progress", UNIT_NS, .least = 1e9},
};

static const struct {
    Measure measure;
    size_t column;
} usage_columns[] = {
    {MEASURE_RUN_DELAY, USAGE_RUN_DELAY_NS}, {MEASURE_CPU_TIME, USAGE_CPU_TIME_NS},
    {MEASURE_PCOUNT, USAGE_PCOUNT},          {MEASURE_SWITCHES, USAGE_SWITCHES},
    {MEASURE_MIGRATIONS, USAGE_MIGRATIONS},  {MEASURE_MAJOR_FAULTS, USAGE_MAJOR_FAULTS},
};

static const struct {
    Measure measure;
    size_t column;
    size_t coverage;
} schedstat_columns[] = {
    {MEASURE_RUN_DELAY, SCHED_RUN_DELAY, SCHED_TIMES_COVERED_NS},
    {MEASURE_CPU_TIME, SCHED_RQ_CPU_TIME, SCHED_TIMES_COVERED_NS},
    {MEASURE_PCOUNT, SCHED_PCOUNT, SCHED_TIMES_COVERED_NS},
    {MEASURE_SCHED_COUNT, SCHED_SCHED_COUNT, SCHED_EVENTS_COVERED_NS},
    {MEASURE_TTWU_COUNT, SCHED_TTWU_COUNT, SCHED_EVENTS_COVERED_NS},
};

static bool spells(const char *text, const char *name) {
    for (; *name; text++, name++)
        if (*name == '_' ? !*text || !strchr("_- ", *text) : tolower((unsigned char)*text) != *name)
            return false;
    return !*text;
}

int measure_parse(const char *text, Measure *ret, Error *error) {
    char names[256] = "";
    for (Measure measure = 0; measure < N_MEASURES; measure++) {
        if (spells(text, measure_infos[measure].name)) {
            *ret = measure;
            return 0;
        }
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", measure_infos[measure].name);
    }
    return error_set(error, EINVAL, "'%.100s' is not a metric; there are %s", text, names);
}

static bool parse_value(MeasureUnit unit, char *text, double *ret) {
    size_t length = strlen(text);
    if (unit != UNIT_NS && length > 2 && strcasecmp(text + length - 2, "/s") == 0)
        text[length - 2] = '\0';

    char *rest = text + strspn(text, "0123456789.");
    char *number_end;
    double number = strtod(text, &number_end);
    bool is_number = rest > text && number_end == rest;
    rest = text_strip(rest);
    if (is_number && (unit == UNIT_PER_SECOND ? !*rest : unit == UNIT_NS_PER_SECOND && strcmp(rest, "%") == 0)) {
        *ret = unit == UNIT_PER_SECOND ? number : number / 100 * NS_PER_SECOND;
        return true;
    }
    /* A bare number could be in any unit of time. */
    int64_t ns;
    if (unit == UNIT_PER_SECOND || !strpbrk(text, "smhSMH") || duration_parse(text, &ns, NULL) < 0)
        return false;
    *ret = (double)ns;
    return true;
}

int measure_parse_value(Measure measure, const char *text, double *ret, Error *error) {
    static const char *const examples[] = {
        [UNIT_NS_PER_SECOND] = "200ms/s, or 20% of a CPU", [UNIT_PER_SECOND] = "500/s", [UNIT_NS] = "5ms"};
    const MeasureInfo *info = &measure_infos[measure];
    Word copy = word_format("%s", text);
    if (strlen(text) >= sizeof copy.text || !parse_value(info->unit, text_strip(copy.text), ret))
        return error_set(error, EINVAL, "'%.100s' is not an amount of %s; write it like %s", text, info->name,
                         examples[info->unit]);
    return 0;
}

Word measure_format(Measure measure, double value) {
    if (isnan(value))
        return word_format("n/a");
    MeasureUnit unit = measure_infos[measure].unit;
    if (unit == UNIT_PER_SECOND)
        return word_format("%.*f/s", value > 0 && value < 9.95, value);
    Word amount = amount_format((uint64_t)fmin(fmax(round(value), 0), 0x1p63));
    return unit == UNIT_NS || value < 0.5 ? amount : word_format("%s/s", amount.text);
}

Word measure_format_total(Measure measure, double amount) {
    if (measure_infos[measure].unit == UNIT_PER_SECOND && !isnan(amount))
        return word_format("%.0f", amount);
    return measure_format(MEASURE_LONGEST, amount);
}

static double per_second(uint64_t amount, uint64_t covered_ns) {
    return covered_ns > 0 ? (double)amount * NS_PER_SECOND / (double)covered_ns : NAN;
}

double figures_value(const Figures *figures, Measure measure) {
    uint64_t amount = figures->amounts[measure];
    if (measure_infos[measure].unit != UNIT_NS)
        return per_second(amount, figures->covered_ns[measure]);
    if (figures->covered_ns[measure] == 0)
        return NAN;
    if (measure == MEASURE_P50 || measure == MEASURE_P99)
        return waits_percentile(figures->waits, measure == MEASURE_P50 ? 0.5 : 0.99, &amount) ? (double)amount : NAN;
    return (double)(measure == MEASURE_LONGEST ? figures->waits[WAITS_LONGEST_NS] : amount);
}

double figures_cause_rate(const Figures *figures, CauseKind kind) {
    return per_second(figures->causes.ns[kind], figures->covered_ns[MEASURE_THROTTLED]);
}

int census_take(const Epoch *epoch, Census *ret, Error *error) {
    CLEANUP(census_clear) Census census = {.epoch = epoch};
    int r = cgroup_tree_build(epoch, &census.tree, error);
    if (r >= 0)
        r = blame_totals(epoch, &census.tree, &census.causes, error);
    if (r < 0)
        return r;
    *ret = census;
    census = (Census){0};
    return 0;
}

void census_clear(Census *census) {
    cgroup_tree_clear(&census->tree);
    free(census->causes);
    *census = (Census){0};
}

static void add_amount(uint64_t *sum, uint64_t amount) {
    *sum = value_merge(MERGE_SUM, *sum, amount);
}

void figures_add(Figures *into, const Figures *later) {
    for (Measure measure = 0; measure < N_MEASURES; measure++) {
        MergeRule rule = measure == MEASURE_STARVING ? MERGE_MAX : MERGE_SUM;
        into->amounts[measure] = value_merge(rule, into->amounts[measure], later->amounts[measure]);
        add_amount(&into->covered_ns[measure], later->covered_ns[measure]);
    }
    values_merge(&waits_schema, into->waits, later->waits);
    for (CauseKind kind = 0; kind < N_CAUSE_KINDS; kind++)
        add_amount(&into->causes.ns[kind], later->causes.ns[kind]);
}

static void start_figures(const Epoch *epoch, Figures *figures) {
    *figures = (Figures){0};
    for (size_t i = 0; i < N_ELEMENTS(usage_columns); i++)
        figures->covered_ns[usage_columns[i].measure] = epoch->tables[SECTION_CGROUPS].covered_ns;
    for (Measure measure = MEASURE_P50; measure <= MEASURE_LONGEST; measure++)
        figures->covered_ns[measure] = epoch->tables[SECTION_WAITS].covered_ns;
    figures->covered_ns[MEASURE_THROTTLED] = epoch->tables[SECTION_BLAME].covered_ns;
}

static void add_node(const Census *census, const CgroupNode *node, Figures *figures) {
    const CauseTotals *causes = &census->causes[node - census->tree.nodes];
    for (size_t i = 0; i < N_ELEMENTS(usage_columns); i++)
        add_amount(&figures->amounts[usage_columns[i].measure], node->usage[usage_columns[i].column]);
    uint64_t *run_delay_ns = &figures->amounts[MEASURE_RUN_DELAY];
    *run_delay_ns -= MIN(*run_delay_ns, causes->ns[CAUSE_ASLEEP]);
    add_amount(&figures->amounts[MEASURE_THROTTLED], causes->ns[CAUSE_THROTTLED]);
    values_merge(&waits_schema, figures->waits, node->waits);
    for (CauseKind kind = 0; kind < N_CAUSE_KINDS; kind++)
        add_amount(&figures->causes.ns[kind], causes->ns[kind]);
}

void census_node_figures(const Census *census, const CgroupNode *node, Figures *ret) {
    start_figures(census->epoch, ret);
    add_node(census, node, ret);
}

static void add_host_figures(const Census *census, Figures *figures) {
    figures->causes = census->causes[census->tree.n_nodes];

    const Table *schedstat = &census->epoch->tables[SECTION_SCHED_CPUS];
    for (size_t i = 0; i < N_ELEMENTS(schedstat_columns); i++) {
        Measure measure = schedstat_columns[i].measure;
        if (figures->covered_ns[measure] > 0)
            continue;
        for (size_t row = 0; row < schedstat->n_rows; row++) {
            const uint64_t *values = table_values(schedstat, row);
            add_amount(&figures->amounts[measure], values[schedstat_columns[i].column]);
            figures->covered_ns[measure] = MAX(figures->covered_ns[measure], values[schedstat_columns[i].coverage]);
        }
    }
}

void census_figures(const Census *census, const char *const *paths, size_t n_paths, Figures *ret) {
    start_figures(census->epoch, ret);
    const CgroupNode *taken = NULL;
    for (size_t i = 0; i < census->tree.n_nodes; i++) {
        const CgroupNode *node = &census->tree.nodes[i];
        if (!(taken && node->depth > taken->depth)) {
            taken = paths_cover(paths, n_paths, node->path) ? node : NULL;
            if (taken)
                add_node(census, node, ret);
        }
    }

    const Table *starving = &census->epoch->tables[SECTION_STARVING];
    ret->covered_ns[MEASURE_STARVING] = starving->covered_ns;
    for (size_t row = 0; row < starving->n_rows; row++)
        if (paths_cover(paths, n_paths, epoch_text(census->epoch, table_keys(starving, row)[STARVING_KEY_CGROUP])))
            ret->amounts[MEASURE_STARVING] =
                MAX(ret->amounts[MEASURE_STARVING], table_values(starving, row)[STARVING_LONGEST_NS]);

    const Table *cpus = &census->epoch->tables[SECTION_CPUS];
    ret->covered_ns[MEASURE_STEAL] = cpus->covered_ns;
    for (size_t row = 0; row < cpus->n_rows; row++)
        add_amount(&ret->amounts[MEASURE_STEAL], table_values(cpus, row)[CPUS_STEAL_NS]);
    if (n_paths == 0)
        add_host_figures(census, ret);
}
