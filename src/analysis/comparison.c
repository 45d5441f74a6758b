#include "analysis/comparison.h"

#include <math.h>

#include "base/array.h"

/* Workloads outside the chosen cgroups matter as culprits only, so they give way. */
#define OUTSIDER_SHARE 0.01

const Field workload_fields[N_WORKLOAD_FIELDS] = {FIELD_RUN_DELAY, FIELD_CPU_TIME};

int comparison_make(Comparison *comparison, const Window *baseline, const Window *current,
                    const CgroupSelection *selection, Error *error) {
    *comparison = (Comparison){{baseline, current}, selection};
    for (size_t side = 0; side < N_SIDES; side++) {
        int r = frame_build(&comparison->frames[side], comparison->windows[side]->sum, FRAME_SECTIONS, error);
        if (r < 0)
            return r;
        comparison->whole[side] = frame_figures(&comparison->frames[side], (Scope){selection->followed});
    }
    return 0;
}

void comparison_clear(Comparison *comparison) {
    for (size_t side = 0; side < N_SIDES; side++) {
        frame_clear(&comparison->frames[side]);
        series_clear(&comparison->series[side]);
    }
}

bool comparison_scales(const Comparison *comparison, uint64_t before_ns, uint64_t after_ns) {
    return !comparison->totals && fabs((double)after_ns - (double)before_ns) > 0.01 * (double)before_ns;
}

double comparison_percent(const Comparison *comparison, Field field, const Figures sides[N_SIDES]) {
    Amount before = sides[BASELINE].of[field], after = sides[CURRENT].of[field];
    if (fields[field].unit == UNIT_WAIT || before.covered_ns == 0 || after.covered_ns == 0 ||
        comparison_scales(comparison, before.covered_ns, after.covered_ns))
        return change_percent(field_value(field, before), field_value(field, after));
    return change_percent((double)before.value, (double)after.value);
}

typedef struct Candidate {
    CgroupSet workload;
    double load;
} Candidate;

static int compare_candidates(const void *left, const void *right) {
    return COMPARE(((const Candidate *)right)->load, ((const Candidate *)left)->load);
}

/* n_tested if it is not among them. */
static size_t find_tested(const Comparison *comparison, CgroupSet workload) {
    size_t i = 0;
    while (i < comparison->n_tested && comparison->tested[i].paths != workload.paths)
        i++;
    return i;
}

static int choose_tested(Comparison *comparison) {
    const CgroupSelection *selection = comparison->selection;
    AUTO_FREE Candidate *candidates = calloc(N_SIDES * selection->tree.n_nodes + 1, sizeof *candidates);
    if (!candidates)
        return -ENOMEM;
    size_t n_candidates = 0;
    for (const Frame *frame = comparison->frames; frame < comparison->frames + N_SIDES; frame++)
        for (size_t i = 0; i < frame->tree.n_nodes; i++) {
            const char *path = frame->tree.nodes[i].path;
            const uint64_t *usage = frame->rows[i].own.usage;
            double load = (double)usage[USAGE_RUN_DELAY_NS] / fields[FIELD_RUN_DELAY].least +
                          (double)usage[USAGE_CPU_TIME_NS] / fields[FIELD_CPU_TIME].least;
            if (!cgroup_set_covers(selection->followed, path))
                load *= OUTSIDER_SHARE;
            if (load > 0)
                candidates[n_candidates++] = (Candidate){
                    cgroup_workload(selection, path), load / (double)frame->epoch->tables[SECTION_CGROUPS].covered_ns};
        }
    ARRAY_SORT(candidates, n_candidates, compare_candidates);
    for (size_t i = 0; i < n_candidates && comparison->n_tested < TESTED_WORKLOAD_LIMIT; i++)
        if (find_tested(comparison, candidates[i].workload) == comparison->n_tested)
            comparison->tested[comparison->n_tested++] = candidates[i].workload;
    return 0;
}

/* Every field of the whole, then those of each tested workload. */
static int add_lines(const Comparison *comparison, Series *series) {
    int r = 0;
    for (Field field = 0; r >= 0 && field < N_FIELDS; field++)
        r = series_add_line(series, (Scope){comparison->selection->followed}, field);
    for (size_t i = 0; r >= 0 && i < comparison->n_tested * N_WORKLOAD_FIELDS; i++)
        r = series_add_line(series, (Scope){comparison->tested[i / N_WORKLOAD_FIELDS], .own_tasks = true},
                            workload_fields[i % N_WORKLOAD_FIELDS]);
    return r;
}

static Change change_of_line(const Comparison *comparison, size_t line) {
    Points before = series_points(&comparison->series[BASELINE], line);
    Points after = series_points(&comparison->series[CURRENT], line);
    return change_between(before.at, before.n, after.at, after.n);
}

int comparison_read_steps(Comparison *comparison, Error *error) {
    size_t n_cgroups = MAX(comparison->frames[BASELINE].tree.n_nodes, comparison->frames[CURRENT].tree.n_nodes);
    int r = choose_tested(comparison) < 0 ? error_no_memory(error) : 0;
    for (size_t side = 0; r >= 0 && side < N_SIDES; side++) {
        const Window *window = comparison->windows[side];
        r = add_lines(comparison, &comparison->series[side]) < 0
                ? error_no_memory(error)
                : series_sample(&comparison->series[side], window->history, &window->sum->header, n_cgroups, error);
    }
    for (size_t i = 0; r >= 0 && i < comparison->n_tested * N_WORKLOAD_FIELDS; i++)
        comparison->changes[i] = change_of_line(comparison, N_FIELDS + i);
    return r;
}

Change comparison_of_whole(const Comparison *comparison, Field field) {
    Change change = change_of_line(comparison, field);
    change.before = figures_value(&comparison->whole[BASELINE], field);
    change.after = figures_value(&comparison->whole[CURRENT], field);
    return change;
}

Change comparison_of_workload(const Comparison *comparison, CgroupSet workload, Field field) {
    size_t tested = find_tested(comparison, workload);
    if (tested == comparison->n_tested)
        return (Change){NAN, NAN};
    return comparison->changes[tested * N_WORKLOAD_FIELDS + (field != workload_fields[0])];
}
