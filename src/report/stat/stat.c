#include "report/stat/stat.h"

#include <math.h>

#include "analysis/change.h"
#include "analysis/topdown.h"
#include "base/clock.h"
#include "base/text.h"
#include "report/stat/stat-columns.h"

typedef struct Sides {
    StatCgroups cgroups;
    CountReader readers[STAT_SIDE_LIMIT];
    size_t n;
} Sides;

static void sides_clear(Sides *sides) {
    for (size_t side = 0; side < STAT_SIDE_LIMIT; side++)
        count_reader_close(&sides->readers[side]);
    stat_cgroups_clear(&sides->cgroups);
}

void stat_result_clear(StatResult *result) {
    free(result->rows);
    free(result->columns);
    free(result->lines.items);
    free(result->figures);
    texts_clear(&result->remarks);
    texts_clear(&result->texts);
    *result = (StatResult){0};
}

#define add_remark(result, ...) \
    (void)(texts_count(&(result)->remarks) < STAT_REMARK_LIMIT && texts_format(&(result)->remarks, __VA_ARGS__))

bool stat_changes_in_points(const StatColumn *column) {
    return column->kind != STAT_EVENT && (column->unit[0] == '%' || text_after(column->unit, "percent"));
}

/* How much longer the current side counted an event, or for totals for how much more of itself; 1 if unknown. */
static double length_ratio(const StatResult *result, size_t row, size_t column) {
    double before_ns = (double)stat_figure(result, row, column, 0)->covered_ns;
    double after_ns = (double)stat_current(result, row, column)->covered_ns;
    if (result->totals && before_ns > 0)
        before_ns *= (double)result->elapsed_ns[result->n_sides - 1] / (double)result->elapsed_ns[0];
    return before_ns > 0 && after_ns > 0 && fabs(after_ns - before_ns) > before_ns / 100 ? after_ns / before_ns : 1;
}

double stat_change(const StatResult *result, size_t row, size_t column) {
    double before = (double)stat_figure(result, row, column, 0)->value;
    double after = (double)stat_current(result, row, column)->value;
    if (result->modifiers_differ && result->columns[column].kind != STAT_EVENT)
        return NAN;
    if (stat_changes_in_points(&result->columns[column]) || isnan(before) || isnan(after))
        return after - before;
    return change_percent(before * length_ratio(result, row, column), after);
}

double stat_row_coverage(const StatResult *result, size_t row, size_t side) {
    double least = NAN;
    for (size_t column = 0; column < result->n_columns; column++) {
        const StatFigure *figure = stat_figure(result, row, column, side);
        if (result->columns[column].kind != STAT_EVENT && !isnan(figure->value))
            least = fmin(least, figure->coverage);
    }
    return least;
}

const char *stat_row_reason(const StatResult *result, size_t row, size_t side) {
    for (size_t column = 0; column < result->n_columns; column++)
        if (result->columns[column].kind != STAT_EVENT && stat_figure(result, row, column, side)->reason)
            return stat_figure(result, row, column, side)->reason;
    return NULL;
}

static StatFigure figure_missing(StatResult *result, Operand operand) {
    return (StatFigure){
        .value = NAN,
        .reason = texts_keep(&result->texts, reason_of(operand).text),
        .is_idle = operand.missing == missing_did_not_run || operand.missing == missing_not_counted ||
                   operand.missing == missing_divisor,
    };
}

static StatFigure read_event(StatResult *result, CountReader *reader, const StatColumn *column) {
    const Counts *counts = &reader->counts;
    EventCount event = counts->is_saved || column->occurrence > 0
                           ? count_reader_occurrence(reader, column->name, column->occurrence)
                           : count_reader_event(reader, column->name);
    /* The name is the other side's, and cycles:u is not cycles. */
    if (event.column && !count_column_has_modifiers_of(event.column, column->name))
        event = (EventCount){operand_missing(column->name, missing_event)};
    if (event.column && !event.operand.missing)
        return (StatFigure){event.count, .coverage = 100 * event.coverage, .running_ns = event.running_ns,
                            .covered_ns = counts->elapsed_ns ? counts_covered_ns(counts, event.column) : 0};

    const char *unavailable = facts_unavailable(counts->epoch, "counters");
    StatFigure figure = figure_missing(result, event.operand);
    figure.is_unsupported = event.operand.missing == missing_unusable || (!event.column && unavailable);
    if (!event.column && !counts->is_saved)
        figure.reason = texts_format(&result->texts, "%s: %s", figure.reason,
                                     unavailable ? unavailable : "it is not among the events in the daemon's settings");
    return figure;
}

static StatFigure figure_of_share(StatResult *result, const TopdownShares *shares, TmaNode node) {
    StatFigure figure = {shares->percent[node], .coverage = 100 * shares->coverage, .is_high = shares->is_high[node]};
    if (isnan(figure.value) && shares->reason.text[0])
        figure.reason = texts_keep(&result->texts, shares->reason.text);
    else if (!isnan(figure.value) && shares->remark)
        add_remark(result, "%s", shares->remark);
    figure.is_idle = strcmp(shares->reason.text, missing_did_not_run) == 0;
    return figure;
}

/* N_TMA_NODES for a name that is no share's key or metric. */
static TmaNode tma_node_named(const char *name) {
    TmaNode node = 0;
    while (node < N_TMA_NODES && strcmp(name, tma_nodes[node].key) != 0 &&
           strcasecmp(name, tma_nodes[node].metric) != 0)
        node++;
    return node;
}

static StatFigure read_metric(StatResult *result, CountReader *reader, const StatColumn *column) {
    const Metric *metric =
        catalogue_metric(&reader->counts.catalogue, column->name, reader->evaluator.unit, ORIGIN_LOADED);
    if (!metric)
        return figure_missing(result, operand_missing(column->name, "is not defined for this CPU"));

    TmaNode node = metric_topdown_level(metric) > 0 ? tma_node_named(metric->key.name) : N_TMA_NODES;
    if (node < N_TMA_NODES && topdown_metric(&reader->counts, node, reader->evaluator.unit, ORIGIN_LOADED) == metric) {
        TopdownShares shares;
        topdown_of_pmu(reader, metric_topdown_level(metric), ORIGIN_LOADED, &shares);
        return figure_of_share(result, &shares, node);
    }

    count_reader_begin(reader);
    Operand operand = count_reader_metric(reader, metric);
    if (operand.missing)
        return figure_missing(result, operand);
    return (StatFigure){operand.value * metric->scale, .coverage = 100 * reader->coverage,
                        .is_high = count_reader_is_beyond_threshold(reader, metric)};
}

static void fill_row(const StatRequest *request, StatResult *result, CountReader *reader, size_t row, size_t side,
                     size_t own_row) {
    const CountColumns *measured = &reader->counts.columns;
    TopdownShares shares;
    if (request->topdown_level > 0 && own_row != NO_ROW)
        topdown_of_row(reader, own_row, request->topdown_level, &shares);

    for (size_t i = 0; i < result->n_columns; i++) {
        const StatColumn *column = &result->columns[i];
        StatFigure *figure = stat_figure(result, row, i, side);
        if (own_row == NO_ROW) {
            *figure = figure_missing(result, operand_missing("", "these CPUs were not online"));
        } else if (request->topdown_level > 0) {
            *figure = figure_of_share(result, &shares, tma_node_named(column->name));
        } else {
            count_reader_choose(reader, own_row, measured->n_pmus > 1 ? column->pmu : measured->pmus[0]);
            *figure =
                column->kind == STAT_EVENT ? read_event(result, reader, column) : read_metric(result, reader, column);
        }
    }
}

/* Each cgroup gets the groups of CPUs of all sides. */
static int make_rows(const Sides *sides, StatResult *result, Error *error) {
    CLEANUP(cpu_groups_clear) CpuGroups groups = {0};
    if (cpu_groups_unite(&sides->readers[0].counts.cpu_groups, &sides->readers[sides->n - 1].counts.cpu_groups,
                         &groups) >= 0)
        result->rows = calloc(sides->cgroups.paths.n * groups.n_groups + 1, sizeof *result->rows);
    if (!result->rows)
        return error_no_memory(error);

    for (size_t cgroup = 0; cgroup < sides->cgroups.paths.n; cgroup++) {
        const char *path = texts_keep(&result->texts, sides->cgroups.paths.items[cgroup]);
        result->has_cgroups |= *path != '\0';
        for (size_t i = 0; i < groups.n_groups; i++)
            result->rows[result->n_rows++] = (StatRow){groups.groups[i], path};
    }
    return 0;
}

static int fill_figures(const StatRequest *request, Sides *sides, StatResult *result, Error *error) {
    if (result->n_rows == 0)
        return error_set(error, ENODATA, "the window has no figures by CPU");
    if (result->n_columns > COUNT_CELL_LIMIT / result->n_rows)
        return error_set(error, E2BIG, "that makes more than %d figures; choose fewer cgroups, events or metrics",
                         COUNT_CELL_LIMIT);
    result->figures = calloc(result->n_rows * result->n_columns * sides->n + 1, sizeof *result->figures);
    if (!result->figures)
        return error_no_memory(error);

    size_t rows_per_cgroup = result->n_rows / sides->cgroups.paths.n;
    for (size_t side = 0; side < sides->n; side++) {
        for (size_t row = 0; row < result->n_rows; row++)
            fill_row(request, result, &sides->readers[side], row, side,
                     counts_row(&sides->readers[side].counts, row / rows_per_cgroup, &result->rows[row].cpus));
        result->texts.failed |= sides->readers[side].counts.columns.texts.failed;
    }
    return 0;
}

static void remark_on_coverage(StatResult *result, const Counts *counts, const char *source, uint64_t covered_ns) {
    uint64_t whole_ns = counts->epoch->header.covered_ns;
    if (covered_ns == 0 || covered_ns >= whole_ns - (counts->lost_detail ? 0 : whole_ns / 100))
        return;
    add_remark(result, "The figures of %s are for %s of the %s%s.", source, duration_format((int64_t)covered_ns).text,
               duration_format((int64_t)whole_ns).text,
               counts->lost_detail ? ": older history no longer keeps them by cgroup and CPU together" : "");
}

static void describe_sides(const StatRequest *request, const Sides *sides, StatResult *result) {
    bool shows_default = request->topdown_level == 0 && request->events.n + request->metrics.n == 0;
    if (sides->cgroups.has_moved)
        add_remark(result, "A workload that moved to other cgroups is one row, under its latest path.");
    for (size_t side = 0; side < sides->n; side++) {
        const Counts *counts = &sides->readers[side].counts;
        result->elapsed_ns[side] = counts->elapsed_ns;
        if (request->topdown_level == 0)
            remark_on_coverage(result, counts, "the switch hook", counts->probe_covered_ns);
        remark_on_coverage(result, counts, "the counters", counts->counters_covered_ns);
        for (const CountColumn *column = counts->columns.items; column < counts->columns.items + counts->columns.n;
             column++)
            if (!column->probe && column->occurrence == 0 && column->held_ns < counts->counters_covered_ns)
                remark_on_coverage(result, counts, column->name, column->held_ns);
        const char *unavailable = facts_unavailable(counts->epoch, "counters");
        if (unavailable && shows_default && counts->counters_covered_ns == 0)
            add_remark(result, "No hardware events: %s.", unavailable);
    }
    for (size_t i = 0; i < result->n_rows * result->n_columns && !request->metrics_only; i++)
        if (length_ratio(result, i / result->n_columns, i % result->n_columns) != 1)
            add_remark(result, "%s",
                       result->totals ? "Changes take the time that was not counted to have been like the rest."
                                      : "The windows differ in length, so the change of a count compares rates.");
}

static void compare_modifiers(const Sides *sides, StatResult *result) {
    const char *before = sides->readers[0].counts.columns.shared_modifiers;
    const char *after = sides->readers[sides->n - 1].counts.columns.shared_modifiers;
    result->modifiers_differ = strcmp(before, after) != 0;
    if (result->modifiers_differ)
        add_remark(result, "The events' modifiers differ (%s, then %s), so metrics are not compared.",
                   *before ? before : "none", *after ? after : "none");
}

/* One side may lack everything; its figures then say so. */
static int check_available(const StatRequest *request, const Sides *sides, Error *error) {
    int r = 0;
    for (size_t side = 0; side < sides->n; side++) {
        const Counts *counts = &sides->readers[side].counts;
        const char *reason = facts_unavailable(counts->epoch, "hook");
        if (request->topdown_level > 0)
            r = topdown_check_available(counts, error);
        else if (counts->probe_covered_ns == 0 && counts->epoch->tables[SECTION_EVENTS].n_rows == 0)
            r = error_set(error, ENODATA, "no events were measured in this window%s%s", reason ? ": " : "",
                          reason ? reason : "");
        else
            r = 0;
        if (r >= 0)
            break;
    }
    return r;
}

static bool has_metrics(const StatResult *result) {
    for (size_t i = 0; i < result->n_columns; i++)
        if (result->columns[i].kind != STAT_EVENT)
            return true;
    return false;
}

static int choose_cgroups(const StatRequest *request, const Epoch *const *epochs, size_t n_epochs, StatCgroups *cgroups,
                          Error *error) {
    int r = stat_cgroups_open(cgroups, epochs, n_epochs, error);
    if (r >= 0 && (request->with_default || !request->cgroups[0]))
        r = stat_cgroups_add_default(cgroups, request->n_busiest, error);
    for (const char *const *pattern = request->cgroups; *pattern && r >= 0; pattern++)
        r = stat_cgroups_add_matching(cgroups, *pattern, error);
    return r;
}

int stat_query(const StatRequest *request, const Epoch *const *epochs, size_t n_epochs, StatResult *result,
               Error *error) {
    CLEANUP(sides_clear) Sides sides = {.n = n_epochs};
    *result = (StatResult){.grouping = request->grouping,
                           .n_sides = n_epochs,
                           .totals = request->totals,
                           .metrics_only = request->metrics_only};
    int r = choose_cgroups(request, epochs, n_epochs, &sides.cgroups, error);
    for (size_t side = 0; side < n_epochs && r >= 0; side++)
        r = count_reader_open(&sides.readers[side], epochs[side], &request->hints, request->grouping, &sides.cgroups,
                              error);
    if (r >= 0)
        r = check_available(request, &sides, error);
    if (r >= 0)
        r = stat_choose_columns(request, sides.readers, sides.n, result, error);
    if (r >= 0 && request->metrics_only && !has_metrics(result))
        r = error_set(error, ENODATA, "no metric can be made of these events");
    if (r >= 0)
        r = make_rows(&sides, result, error);
    if (r >= 0)
        r = fill_figures(request, &sides, result, error);
    if (r < 0)
        return r;
    compare_modifiers(&sides, result);
    describe_sides(request, &sides, result);
    return result->texts.failed || result->remarks.failed ? error_no_memory(error) : 0;
}

int stat_event_counts(const Epoch *const epochs[STAT_SIDE_LIMIT], const char *const *cgroups, const char *event,
                      bool in_total, double ret[STAT_SIDE_LIMIT], Error *error) {
    CLEANUP(stat_result_clear) StatResult result = {0};
    StatRequest request = {.grouping = GROUP_ALL_CPUS, .cgroups = cgroups, .events = {&event, 1}};
    int r = stat_query(&request, epochs, STAT_SIDE_LIMIT, &result, error);
    if (r >= 0 && result.n_rows > 1)
        return error_set(error, ENODATA, "the cgroups of perf stat's files may overlap; choose one with --cgroup");
    for (size_t side = 0; r >= 0 && side < STAT_SIDE_LIMIT; side++) {
        const StatFigure *figure = stat_figure(&result, 0, 0, side);
        double seconds = figure->covered_ns ? (double)figure->covered_ns / NS_PER_SECOND : NAN;
        ret[side] = (double)figure->value / (in_total ? 1 : seconds);
    }
    return r;
}
