#include "query/standouts.h"

#include <math.h>
#include <string.h>

#include "base/array.h"

/* The others say the same as one of these, or are extremes, which no spread describes. */
static const Measure whole_measures[] = {
    MEASURE_RUN_DELAY, MEASURE_CPU_TIME,   MEASURE_THROTTLED,    MEASURE_STEAL,
    MEASURE_PCOUNT,    MEASURE_MIGRATIONS, MEASURE_MAJOR_FAULTS, MEASURE_P99,
};

/* Workloads outside the chosen cgroups matter as culprits only, so they give way. */
#define OUTSIDER_SHARE 0.01

typedef struct Candidate {
    const char *key;
    double load;
} Candidate;

static int compare_candidates(const void *left, const void *right) {
    return COMPARE(((const Candidate *)right)->load, ((const Candidate *)left)->load);
}

static int choose_workloads(Comparison *comparison) {
    const CgroupTree *trees[] = {&comparison->baseline.tree, &comparison->current.tree};
    AUTO_FREE Candidate *candidates = calloc(trees[0]->n_nodes + trees[1]->n_nodes + 1, sizeof *candidates);
    if (!candidates)
        return -ENOMEM;
    size_t n_candidates = 0;
    for (size_t side = 0; side < N_ELEMENTS(trees); side++)
        for (size_t i = 0; i < trees[side]->n_nodes; i++) {
            const CgroupNode *node = &trees[side]->nodes[i];
            double load = (double)node->own_usage[USAGE_RUN_DELAY_NS] / measure_infos[MEASURE_RUN_DELAY].least +
                          (double)node->own_usage[USAGE_CPU_TIME_NS] / measure_infos[MEASURE_CPU_TIME].least;
            if (!paths_cover(comparison->paths, comparison->n_paths, node->path))
                load *= OUTSIDER_SHARE;
            if (load > 0)
                candidates[n_candidates++] = (Candidate){node_key(node), load / (double)trees[side]->usage_covered_ns};
        }
    ARRAY_SORT(candidates, n_candidates, compare_candidates);

    Name name;
    for (size_t i = 0; i < n_candidates && comparison->workloads.n_texts < STANDOUT_WORKLOAD_LIMIT; i++)
        if (names_add(&comparison->workloads, candidates[i].key, &name) < 0)
            return -ENOMEM;
    return 0;
}

static int read_side(const Comparison *comparison, const Window *window, const Census *census, Series **ret,
                     Error *error) {
    SeriesRequest request = {
        .history = window->history,
        .bounds = window->sum->header,
        .n_cgroups = MAX(comparison->baseline.tree.n_nodes, comparison->current.tree.n_nodes),
        .paths = comparison->paths,
        .n_paths = comparison->n_paths,
        .workloads = &comparison->workloads,
        .tree = &census->tree,
    };
    return series_read(&request, ret, error);
}

int comparison_make(const Window *baseline, const Window *current, const char *const *paths, size_t n_paths,
                    Comparison *ret, Error *error) {
    CLEANUP(comparison_clear) Comparison comparison = {.paths = paths, .n_paths = n_paths};
    int r = census_take(baseline->sum, &comparison.baseline, error);
    if (r >= 0)
        r = census_take(current->sum, &comparison.current, error);
    if (r >= 0 && choose_workloads(&comparison) < 0)
        r = error_no_memory(error);
    if (r >= 0)
        r = read_side(&comparison, baseline, &comparison.baseline, &comparison.baseline_series, error);
    if (r >= 0)
        r = read_side(&comparison, current, &comparison.current, &comparison.current_series, error);
    if (r < 0)
        return r;
    *ret = comparison;
    comparison = (Comparison){0};
    return 0;
}

void comparison_clear(Comparison *comparison) {
    census_clear(&comparison->baseline);
    census_clear(&comparison->current);
    names_clear(&comparison->workloads);
    free(comparison->baseline_series);
    free(comparison->current_series);
    *comparison = (Comparison){0};
}

Change comparison_of_whole(const Comparison *comparison, Measure measure) {
    const Series *before = comparison->baseline_series, *after = comparison->current_series;
    Change change = change_between(before->whole[measure], before->n_steps, after->whole[measure], after->n_steps);
    change.before = figures_value(&before->total, measure);
    change.after = figures_value(&after->total, measure);
    return change;
}

bool comparison_of_workload(const Comparison *comparison, const char *key, Measure measure, Change *ret) {
    const Series *before = comparison->baseline_series, *after = comparison->current_series;
    Name name;
    if (!names_find(&comparison->workloads, key, &name))
        return false;
    *ret = change_between(before->workloads[name][measure], before->n_steps, after->workloads[name][measure],
                          after->n_steps);
    return true;
}

/* NULL for a workload outside the chosen cgroups. */
static const char *workload_name(const Comparison *comparison, const char *key) {
    const CgroupTree *trees[] = {&comparison->current.tree, &comparison->baseline.tree};
    for (size_t side = 0; side < N_ELEMENTS(trees); side++)
        for (size_t i = 0; i < trees[side]->n_nodes; i++)
            if (strcmp(node_key(&trees[side]->nodes[i]), key) == 0 &&
                paths_cover(comparison->paths, comparison->n_paths, trees[side]->nodes[i].path))
                return tree_name_of(trees[side], trees[side]->nodes[i].path);
    return NULL;
}

/* Times compare with each other; counts and percentiles follow them. */
static double weight_of(const Standout *standout) {
    const MeasureInfo *info = &measure_infos[standout->measure];
    double size = fabs(standout->change.after - standout->change.before) / info->least;
    return info->unit == UNIT_NS_PER_SECOND ? size : 1 - 1 / size;
}

static int compare_standouts(const void *left, const void *right) {
    const Standout *a = left, *b = right;
    int by_weight = COMPARE(weight_of(b), weight_of(a));
    return by_weight ? by_weight : strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static bool may_stand_out(const Standout *standout) {
    return fmax(standout->change.before, standout->change.after) >= measure_infos[standout->measure].least;
}

int standouts_find(const Comparison *comparison, Standouts *ret, Error *error) {
    CLEANUP(standouts_clear) Standouts found = {0};
    const Names *workloads = &comparison->workloads;
    if (ARRAY_RESERVE(found.items, found.capacity,
                      N_ELEMENTS(whole_measures) + workloads->n_texts * N_WORKLOAD_MEASURES) < 0)
        return error_no_memory(error);

    size_t n_tests = 0;
    for (size_t i = 0; i < N_ELEMENTS(whole_measures); i++) {
        Standout standout = {NULL, whole_measures[i], comparison_of_whole(comparison, whole_measures[i])};
        found.judged |= standout.change.n_steps >= CHANGE_MIN_STEPS;
        if (may_stand_out(&standout))
            found.items[n_tests++] = standout;
    }
    for (Name name = 1; name < names_count(workloads); name++)
        for (Measure measure = 0; measure < N_WORKLOAD_MEASURES; measure++) {
            Standout standout = {.name = names_text(workloads, name), .measure = measure};
            if (comparison_of_workload(comparison, standout.name, measure, &standout.change) &&
                may_stand_out(&standout))
                found.items[n_tests++] = standout;
        }

    for (size_t i = 0; i < n_tests; i++) {
        Standout standout = found.items[i];
        if (!change_stands_out(&standout.change, measure_infos[standout.measure].least, n_tests))
            continue;
        standout.name = standout.name ? workload_name(comparison, standout.name) : NULL;
        if (standout.name || !found.items[i].name)
            found.items[found.n_items++] = standout;
    }
    ARRAY_SORT(found.items, found.n_items, compare_standouts);
    *ret = found;
    found = (Standouts){0};
    return 0;
}

void standouts_clear(Standouts *standouts) {
    free(standouts->items);
    *standouts = (Standouts){0};
}
