#include "query/timeline.h"

#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/cpuset.h"
#include "query/cgroup-select.h"
#include "query/cpu-usage.h"

void timeline_clear(Timeline *timeline) {
    outline_clear(&timeline->outline);
    cgroup_tree_clear(&timeline->tree);
    free(timeline->series);
    free(timeline->series_of_node);
    free(timeline->points);
    free(timeline->delays);
    *timeline = (Timeline){0};
}

/* The hook's figures are preferred, because the cgroups' add up to them. */
static Section section_for_cpus(const Epoch *epoch) {
    return epoch->tables[SECTION_CPUS].covered_ns >= epoch->tables[SECTION_SCHED_CPUS].covered_ns ? SECTION_CPUS
                                                                                                  : SECTION_SCHED_CPUS;
}

static Delay delay_of_cpus(const Epoch *epoch, const TimelineSeries *series) {
    const Table *table = &epoch->tables[section_for_cpus(epoch)];
    if (series->kind == SERIES_CPU) {
        CpuUsage usage = cpu_usage_of(table, table_find(table, KEYS(series->cpu)));
        return (Delay){usage.run_delay_ns, usage.online_ns};
    }
    Delay delay = {.covered_ns = table->covered_ns};
    for (size_t row = 0; row < table->n_rows; row++)
        delay.run_delay_ns =
            value_merge(MERGE_SUM, delay.run_delay_ns, cpu_usage_of(table, table_values(table, row)).run_delay_ns);
    return delay;
}

/* Adds each cgroup's run delay to its own series and to its ancestors'. */
static void add_cgroups(const Timeline *timeline, const Epoch *epoch, Delay *delays) {
    const Table *table = &epoch->tables[SECTION_CGROUPS];
    for (size_t row = 0; row < table->n_rows; row++) {
        const CgroupNode *node = cgroup_tree_find(&timeline->tree, epoch_text(epoch, *table_keys(table, row)));
        for (; node; node = node->parent) {
            size_t series = timeline->series_of_node[node - timeline->tree.nodes];
            if (series > 0)
                delays[series].run_delay_ns =
                    value_merge(MERGE_SUM, delays[series].run_delay_ns, table_values(table, row)[USAGE_RUN_DELAY_NS]);
        }
    }
}

static int start_series(Timeline *timeline, size_t n_others, Error *error) {
    timeline->series = calloc(n_others + 1, sizeof *timeline->series);
    if (!timeline->series)
        return error_no_memory(error);
    timeline->series[timeline->n_series++] = (TimelineSeries){.kind = SERIES_HOST};
    return 0;
}

static int choose_cpus(Timeline *timeline, const Epoch *sum, Error *error) {
    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    const Table *table = &sum->tables[section_for_cpus(sum)];
    for (size_t row = 0; row < table->n_rows; row++)
        if (cpuset_add(&cpus, *table_keys(table, row)) < 0)
            return error_no_memory(error);
    int r = start_series(timeline, table->n_rows, error);
    if (r < 0)
        return r;
    CPUSET_FOREACH(cpu, &cpus)
        timeline->series[timeline->n_series++] = (TimelineSeries){.kind = SERIES_CPU, .cpu = cpu};
    return 0;
}

typedef struct Candidate {
    const CgroupNode *node;
    uint64_t run_delay_ns;
} Candidate;

static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;
    return a->run_delay_ns != b->run_delay_ns ? COMPARE(b->run_delay_ns, a->run_delay_ns) : COMPARE(a->node, b->node);
}

static int choose_cgroups(Timeline *timeline, const Epoch *sum, const TimelineOptions *options, Error *error) {
    bool by_name = options->patterns && *options->patterns;
    CLEANUP(cgroup_selection_clear) CgroupSelection selection = {0};
    int r = by_name ? cgroup_select(&selection, sum, NULL, options->patterns, error) : 0;
    if (r >= 0)
        r = cgroup_tree_build(sum, &timeline->tree, error);
    if (r < 0)
        return r;
    AUTO_FREE Candidate *candidates = calloc(timeline->tree.n_nodes + 1, sizeof *candidates);
    timeline->series_of_node = calloc(timeline->tree.n_nodes + 1, sizeof *timeline->series_of_node);
    if (!candidates || !timeline->series_of_node)
        return error_no_memory(error);

    /* Ranked with their descendants, slices would crowd out the workloads in them. The root is the host. */
    size_t n = 0;
    for (size_t i = 0; i < timeline->tree.n_nodes; i++) {
        const CgroupNode *node = &timeline->tree.nodes[i];
        uint64_t run_delay_ns = (by_name ? node->usage : node->own_usage)[USAGE_RUN_DELAY_NS];
        if (by_name ? cgroup_selection_has(&selection, node->path) : run_delay_ns > 0 && strcmp(node->path, "/") != 0)
            candidates[n++] = (Candidate){node, run_delay_ns};
    }
    ARRAY_SORT(candidates, n, compare_candidates);
    n = MIN(n, options->n_cgroups);
    r = start_series(timeline, n, error);
    for (size_t i = 0; r >= 0 && i < n; i++) {
        const CgroupNode *node = candidates[i].node;
        timeline->series_of_node[node - timeline->tree.nodes] = timeline->n_series;
        timeline->series[timeline->n_series++] =
            (TimelineSeries){.kind = SERIES_CGROUP, .path = node->path, .label = node->label};
    }
    return r;
}

static int64_t round_step(const EpochHeader *header, size_t n_steps) {
    static const int64_t steps_ms[] = {10,      20,      50,      100,      200,      500,      1000,
                                       2000,    3000,    5000,    10000,    15000,    20000,    30000,
                                       60000,   120000,  180000,  300000,   600000,   900000,   1200000,
                                       1800000, 3600000, 7200000, 10800000, 14400000, 21600000, 43200000};
    /* Epochs and windows are a hair longer or shorter than their round lengths. */
    int64_t least_ns =
        MAX(span_length(header->span) / (int64_t)n_steps, (int64_t)(header->covered_ns / header->n_epochs));
    least_ns -= least_ns / 128;
    for (size_t i = 0; i < N_ELEMENTS(steps_ms); i++)
        if (steps_ms[i] * NS_PER_MS >= least_ns)
            return steps_ms[i] * NS_PER_MS;
    return (least_ns / NS_PER_DAY + 1) * NS_PER_DAY;
}

static int add_point(Epoch **epoch, void *context, Error *error) {
    Timeline *timeline = context;
    size_t n_values = (timeline->n_points + 1) * timeline->n_series;
    if (n_values > TIMELINE_VALUE_LIMIT)
        return error_set(error, E2BIG, "that is more than %d values; choose a longer --step", TIMELINE_VALUE_LIMIT);
    if (ARRAY_RESERVE(timeline->points, timeline->point_capacity, timeline->n_points + 1) < 0 ||
        ARRAY_RESERVE(timeline->delays, timeline->delay_capacity, n_values) < 0)
        return error_no_memory(error);
    Delay *delays = &timeline->delays[timeline->n_points * timeline->n_series];
    for (size_t i = 0; i < timeline->n_series; i++)
        delays[i] = timeline->series[i].kind == SERIES_CGROUP
                        ? (Delay){.covered_ns = (*epoch)->tables[SECTION_CGROUPS].covered_ns}
                        : delay_of_cpus(*epoch, &timeline->series[i]);
    add_cgroups(timeline, *epoch, delays);
    timeline->points[timeline->n_points++] = (*epoch)->header;
    return 0;
}

int timeline_build(const Window *window, const TimelineOptions *options, Timeline *ret, Error *error) {
    const Epoch *sum = window->sum;
    if (!sum->header.wall_start_ns)
        return error_set(error, ENODATA, "a timeline needs the daemon or a recording; this file is one window");
    if (!epoch_measured(sum, section_for_cpus(sum)))
        return error_set(error, ENODATA, "run delay was not measured in this window; `perfcmpctl status` tells why");

    ret->span = sum->header.span;
    ret->step_ns = options->step_ns ? options->step_ns : round_step(&sum->header, options->n_steps);
    int r = options->by_cpu ? choose_cpus(ret, sum, error) : choose_cgroups(ret, sum, options, error);
    if (r >= 0)
        r = window->history->outline(window->history, &ret->outline, error);
    if (r < 0)
        return r;

    ReadRequest request = {.span = ret->span, .step_ns = ret->step_ns};
    request.sections = SECTION_BIT(SECTION_CPUS) | SECTION_BIT(SECTION_SCHED_CPUS);
    if (!options->by_cpu)
        request.sections |= SECTION_BIT(SECTION_CGROUPS);
    return window->history->read(window->history, &request, add_point, ret, error);
}

bool timeline_next_gap(const Timeline *timeline, size_t *position, Span *ret) {
    const Outline *outline = &timeline->outline;
    while (++*position < outline->n_stretches) {
        *ret = (Span){outline->stretches[*position - 1].span.end_ns, outline->stretches[*position].span.start_ns};
        if (span_overlap(*ret, timeline->span) > 0)
            return true;
    }
    return false;
}
