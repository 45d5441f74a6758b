#include "render/cgroup-changes.h"

#include <math.h>

#include "render/cgroup-figures.h"
#include "render/comparison-csv.h"

#define N_SHOWN 10
#define RULE "----------------------------------------------------------------------------------------------------\n"

/* Smaller changes of run delay get no colour. */
#define NOTABLE_PERCENT 50

static bool compares_rates(const CgroupChanges *changes) {
    double before = (double)changes->trees[BASELINE_SIDE].usage_covered_ns;
    return !changes->totals && fabs((double)changes->trees[CURRENT_SIDE].usage_covered_ns - before) > 0.01 * before;
}

/* INFINITY for what was nothing before. */
static double percent_change(const CgroupChanges *changes, uint64_t before, uint64_t after) {
    if (before == 0)
        return after ? INFINITY : 0;
    double ratio = (double)after / (double)before;
    if (compares_rates(changes))
        ratio *= (double)changes->trees[BASELINE_SIDE].usage_covered_ns /
                 (double)changes->trees[CURRENT_SIDE].usage_covered_ns;
    return 100 * (ratio - 1);
}

static double usage_change(const CgroupChanges *changes, const CgroupChange *row, size_t value) {
    return percent_change(changes, row->sides[BASELINE_SIDE].usage[value], row->sides[CURRENT_SIDE].usage[value]);
}

static bool throttling_known(const CgroupChanges *changes, const CgroupChange *row, size_t side) {
    return changes->trees[side].throttling_covered_ns > 0 && row->path[0] == '/' &&
           throttling_was_read(row->sides[side].throttling);
}

static double add_usage_cells(Grid *grid, const CgroupChanges *changes, const CgroupChange *row, size_t value) {
    for (size_t side = 0; side < N_CGROUP_SIDES; side++)
        grid_add(grid, "%s", amount_format(row->sides[side].usage[value]).text);
    double percent = usage_change(changes, row, value);
    grid_add(grid, "%s", isinf(percent) ? "new" : word_format("%.2f%%", percent).text);
    return percent;
}

static void add_row(Grid *grid, const CgroupChanges *changes, const CgroupChange *row, bool with_throttling,
                    const Style *style) {
    add_usage_cells(grid, changes, row, USAGE_CPU_TIME_NS);
    double percent = add_usage_cells(grid, changes, row, USAGE_RUN_DELAY_NS);
    if (fabs(percent) >= NOTABLE_PERCENT)
        grid_colour(grid, percent > 0 ? style->bad : style->good);
    for (size_t side = 0; side < N_CGROUP_SIDES; side++)
        grid_add(grid, "%s",
                 changes->trees[side].waits_covered_ns ? time_cell(waits_figure(row->sides[side].waits, 0.99)).text
                                                       : "n/a");
    for (size_t side = 0; with_throttling && side < N_CGROUP_SIDES; side++)
        grid_add(grid, "%s",
                 throttling_known(changes, row, side)
                     ? amount_format(row->sides[side].throttling[THROTTLING_THROTTLED_NS]).text
                     : "n/a");
    grid_add_cgroup(grid, row->path, row->label);
}

static bool was_throttled(const CgroupChange *row) {
    return row->sides[BASELINE_SIDE].throttling[THROTTLING_THROTTLED_NS] > 0 ||
           row->sides[CURRENT_SIDE].throttling[THROTTLING_THROTTLED_NS] > 0;
}

static bool is_shown(const CgroupChanges *changes, size_t i) {
    const CgroupChange *row = &changes->rows[i];
    /* A limit may be set on a parent that has no tasks of its own. */
    return row->asked_for || (row->movement > 0 ? i <= N_SHOWN : was_throttled(row));
}

int cgroup_changes_print(const CgroupChanges *changes, const Style *style, FILE *out, Error *error) {
    if (changes->unmeasured) {
        fprintf(out, "CGROUPS: n/a (%s)\n", changes->unmeasured);
        return 0;
    }

    bool with_throttling = false;
    size_t n_shown = 0;
    for (size_t i = 0; i < changes->n_rows; i++) {
        n_shown += is_shown(changes, i);
        with_throttling |= is_shown(changes, i) && was_throttled(&changes->rows[i]);
    }
    GridColumn columns[] = {{"CPU_TIME1"},  {"CPU_TIME2"},  {"PCT_CHANGE"}, {"RUN_DELAY1"},
                            {"RUN_DELAY2"}, {"PCT_CHANGE"}, {"WAIT_P99_1"}, {"WAIT_P99_2"},
                            {"THROTTLED1"}, {"THROTTLED2"}, {NULL}};
    size_t n_columns = N_ELEMENTS(columns) - (with_throttling ? 0 : 2);
    columns[n_columns - 1] = (GridColumn){"CGROUP", .left_aligned = true};

    CLEANUP(grid_clear) Grid grid = {.columns = columns, .n_columns = n_columns};
    for (size_t i = 0; i < changes->n_rows; i++)
        if (is_shown(changes, i))
            add_row(&grid, changes, &changes->rows[i], with_throttling, style);

    fprintf(out, "CGROUPS: the %zu of %zu that changed most, each with its descendants%s\n" RULE, n_shown,
            changes->n_rows, compares_rates(changes) ? "; PCT_CHANGE compares rates" : "");
    int r = grid_print(&grid, style, out, error);
    fputs(RULE, out);
    return r;
}

static void side_add_json(const CgroupChanges *changes, const CgroupChange *row, size_t side, JsonWriter *json) {
    json_open_object(json, side == BASELINE_SIDE ? "baseline" : "current");
    json_add_string(json, "path", row->sides[side].path);
    usage_add_json(row->sides[side].usage, json);
    waits_add_json(row->sides[side].waits, json);
    json_add_measured(json, "throttled_ns", throttling_known(changes, row, side),
                      row->sides[side].throttling[THROTTLING_THROTTLED_NS]);
    json_close(json);
}

void cgroup_changes_add_json(const CgroupChanges *changes, JsonWriter *json) {
    if (changes->unmeasured) {
        json_add_null(json, "cgroups");
        return;
    }
    json_open_array(json, "cgroups");
    for (size_t i = 0; i < changes->n_rows; i++) {
        const CgroupChange *row = &changes->rows[i];
        json_open_object(json, NULL);
        json_add_string(json, "path", row->path);
        json_add_string(json, "label", *row->label ? row->label : NULL);
        json_add_string(json, "workload", *row->workload ? row->workload : NULL);
        for (size_t side = 0; side < N_CGROUP_SIDES; side++)
            side_add_json(changes, row, side, json);
        json_add_double(json, "cpu_time_pct_change", usage_change(changes, row, USAGE_CPU_TIME_NS));
        json_add_double(json, "run_delay_pct_change", usage_change(changes, row, USAGE_RUN_DELAY_NS));
        json_close_row(json);
    }
    json_close(json);
}

static void print_csv_rows(const CgroupChanges *changes, const CgroupChange *row, FILE *out) {
    const CgroupSide *before = &row->sides[BASELINE_SIDE];
    const CgroupSide *after = &row->sides[CURRENT_SIDE];
    for (size_t i = 0; i < N_USAGE_VALUES; i++)
        comparison_csv_row(out, &(ComparedFigure){"cgroup", row->path, NULL, cgroups_schema.values[i].name,
                                                  before->usage[i], after->usage[i], usage_change(changes, row, i)});

    double p99_before = waits_figure(before->waits, 0.99);
    double p99_after = waits_figure(after->waits, 0.99);
    comparison_csv_row(out, &(ComparedFigure){"cgroup", row->path, NULL, "wait_p99_ns", p99_before, p99_after,
                                              100 * (p99_after / p99_before - 1)});
    if (throttling_known(changes, row, BASELINE_SIDE) && throttling_known(changes, row, CURRENT_SIDE))
        comparison_csv_row(out, &(ComparedFigure){"cgroup", row->path, NULL, "throttled_ns",
                                                  before->throttling[THROTTLING_THROTTLED_NS],
                                                  after->throttling[THROTTLING_THROTTLED_NS],
                                                  percent_change(changes, before->throttling[THROTTLING_THROTTLED_NS],
                                                                 after->throttling[THROTTLING_THROTTLED_NS])});
}

void cgroup_changes_print_csv(const CgroupChanges *changes, FILE *out) {
    for (size_t i = 0; i < changes->n_rows; i++)
        print_csv_rows(changes, &changes->rows[i], out);
}
