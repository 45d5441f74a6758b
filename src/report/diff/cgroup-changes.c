#include "report/diff/cgroup-changes.h"

#include <string.h>

#include "base/array.h"
#include "output/comparison-csv.h"
#include "output/field-cells.h"
#include "output/page.h"

#define N_SHOWN 10
#define CHOICE "%zu of %zu that changed most, each with its descendants%s"
#define RULE "----------------------------------------------------------------------------------------------------\n"

/* Smaller changes of run delay get no colour. */
#define NOTABLE_PERCENT 50

typedef struct Row {
    CgroupSet workload;
    const CgroupNode *node;     /* the busiest, of the current side if it has any */
    const char *paths[N_SIDES]; /* the busiest of each side, or NULL if none ran */
    bool asked_for;             /* the root, or what a pattern named: listed first, whatever changed */
    /* How far its own tasks' CPU time and run delay moved, in total or per second. Parents do not repeat a child's. */
    double movement;
} Row;

static void figures_of(const Comparison *comparison, Scope scope, Figures ret[N_SIDES]) {
    for (size_t side = 0; side < N_SIDES; side++)
        ret[side] = frame_figures(&comparison->frames[side], scope);
}

static const char *busiest_path(const Frame *frame, CgroupSet workload) {
    const CgroupNode *busiest = NULL;
    for (size_t i = 0; i < workload.n_paths; i++) {
        const CgroupNode *node = cgroup_tree_find(&frame->tree, workload.paths[i]);
        if (node && (!busiest || frame_row(frame, node)->total.usage[USAGE_CPU_TIME_NS] >
                                     frame_row(frame, busiest)->total.usage[USAGE_CPU_TIME_NS]))
            busiest = node;
    }
    return busiest ? busiest->path : NULL;
}

static double movement_of(const Comparison *comparison, CgroupSet workload) {
    Figures own[N_SIDES];
    figures_of(comparison, (Scope){workload, .own_tasks = true}, own);
    double movement = 0;
    for (Field field = FIELD_CPU_TIME; field <= FIELD_KERNEL_RUN_DELAY; field++)
        movement += comparison->totals
                        ? fabs((double)own[CURRENT].of[field].value - (double)own[BASELINE].of[field].value)
                        : fabs(figures_value(&own[CURRENT], field) - figures_value(&own[BASELINE], field));
    return movement;
}

/* False for a workload that is not chosen, or that neither frame has. */
static bool make_row(const Comparison *comparison, CgroupSet workload, Row *ret) {
    const CgroupSelection *selection = comparison->selection;
    *ret = (Row){workload, .movement = movement_of(comparison, workload)};
    ret->asked_for = selection->named.n_paths > 0 ? cgroup_set_find(selection->followed, workload.paths[0]) != NULL
                                                  : strcmp(workload.paths[0], "/") == 0;
    bool is_chosen = false;
    for (size_t side = 0; side < N_SIDES; side++) {
        const char *path = ret->paths[side] = busiest_path(&comparison->frames[side], workload);
        ret->node = cgroup_tree_find(&selection->tree, path) ?: ret->node;
        is_chosen |= path && cgroup_set_covers(selection->followed, path);
    }
    return is_chosen;
}

static int compare_rows(const void *left, const void *right) {
    const Row *a = left, *b = right;
    return COMPARE(b->asked_for, a->asked_for) ?: COMPARE(b->movement, a->movement)
                                                      ?: strcmp(a->node->path, b->node->path);
}

static bool is_compared(Field field) {
    return fields[field].key && !fields[field].not_compared;
}

static void write_json_row(const Comparison *comparison, const Row *row, const Figures *sides, Result *table) {
    result_row(table);
    result_add(table, (Column){"path"}, cell_text(row->node->path));
    result_add(table, (Column){"label"}, cell_text(row->node->label));
    result_add(table, (Column){"workload"}, cell_text(row->node->workload));
    for (size_t side = 0; side < N_SIDES; side++) {
        result_open_group(table, side == BASELINE ? "baseline" : "current");
        result_add(table, (Column){"path"}, cell_text(row->paths[side]));
        for (Field field = 0; field < N_FIELDS; field++)
            if (is_compared(field))
                result_add_field(table, (Column){fields[field].key}, &sides[side], field);
        result_close_group(table);
    }
    result_add(table, (Column){"cpu_time_pct_change"},
               cell_real(comparison_percent(comparison, FIELD_CPU_TIME, sides), 2));
    result_add(table, (Column){"run_delay_pct_change"},
               cell_real(comparison_percent(comparison, FIELD_KERNEL_RUN_DELAY, sides), 2));
}

/* The totals that both sides have, and of the lengths of waits the one that may stand out. */
static void write_csv_rows(const Comparison *comparison, const Row *row, const Figures *sides, Output *out) {
    for (Field field = 0; field < N_FIELDS; field++) {
        Amount before = sides[BASELINE].of[field], after = sides[CURRENT].of[field];
        bool is_wait = fields[field].unit == UNIT_WAIT;
        bool both_have = figures_are_whole(&sides[BASELINE], field) && figures_are_whole(&sides[CURRENT], field);
        if (is_compared(field) && (is_wait ? fields[field].stands_out : both_have))
            comparison_row(out, &(ComparedFigure){"cgroup", row->node->path, NULL, fields[field].key,
                                                  is_wait ? field_value(field, before) : (long double)before.value,
                                                  is_wait ? field_value(field, after) : (long double)after.value,
                                                  comparison_percent(comparison, field, sides)});
    }
}

static void add_sides(Result *table, const Figures *sides, Field field, const char *title) {
    for (size_t side = 0; side < N_SIDES; side++)
        result_add_field(table, (Column){NULL, word_format("%s%zu", title, side + 1).text}, &sides[side], field);
}

static double add_change(const Comparison *comparison, Result *table, const Figures *sides, Field field) {
    add_sides(table, sides, field,
              word_format("%s%s", fields[field].title, fields[field].percentile > 0 ? "_" : "").text);
    double percent = comparison_percent(comparison, field, sides);
    result_add(table, (Column){NULL, "PCT_CHANGE"}, cell_percent(percent, 2));
    if (isinf(percent))
        result_reword(table, "new");
    return percent;
}

static bool has_any(const Figures *sides, Field field) {
    return sides[BASELINE].of[field].value > 0 || sides[CURRENT].of[field].value > 0;
}

/* Moves those to show to the front, and returns their number. Gives the field that shows a limit, if one was hit. */
static size_t choose_shown(const Comparison *comparison, Row *rows, size_t n_rows, Field *ret_throttling) {
    size_t n_shown = 0;
    *ret_throttling = NO_FIELD;
    for (size_t i = 0; i < n_rows; i++) {
        Figures sides[N_SIDES];
        figures_of(comparison, (Scope){rows[i].workload}, sides);
        /* A limit may be set on a parent that has no tasks of its own. */
        if (!rows[i].asked_for && (rows[i].movement > 0 ? i > N_SHOWN : !has_any(sides, FIELD_AT_LIMIT)))
            continue;
        if (has_any(sides, FIELD_THROTTLED))
            *ret_throttling = FIELD_THROTTLED;
        else if (has_any(sides, FIELD_AT_LIMIT) && *ret_throttling == NO_FIELD)
            *ret_throttling = FIELD_AT_LIMIT;
        rows[n_shown++] = rows[i];
    }
    return n_shown;
}

static void write_for_people(const Comparison *comparison, Row *rows, size_t n_rows, Field extra, Output *out) {
    Field throttling;
    size_t n_shown = choose_shown(comparison, rows, n_rows, &throttling);
    bool scales = comparison_scales(comparison, comparison->whole[BASELINE].of[FIELD_CPU_TIME].covered_ns,
                                    comparison->whole[CURRENT].of[FIELD_CPU_TIME].covered_ns);
    const char *basis = scales ? "; PCT_CHANGE compares rates" : "";
    output_text(out, "CGROUPS: the " CHOICE "\n" RULE, n_shown, n_rows, basis);
    page_element(out, "h2", "Cgroups");
    page_element(out, "p class=dim", "The " CHOICE ".", n_shown, n_rows, basis);
    Result table = {out};
    for (const Row *row = rows; row < rows + n_shown; row++) {
        Figures sides[N_SIDES];
        figures_of(comparison, (Scope){row->workload}, sides);
        result_row(&table);
        if (out->format == OUTPUT_HTML)
            result_add_cgroup(&table, FIT_NAME, row->node->path, row->node->label);
        add_change(comparison, &table, sides, FIELD_CPU_TIME);
        double percent = add_change(comparison, &table, sides, FIELD_KERNEL_RUN_DELAY);
        if (fabs(percent) >= NOTABLE_PERCENT)
            result_colour(&table, percent > 0 ? out->style->bad : out->style->good);
        if (extra != FIELD_P99)
            add_sides(&table, sides, FIELD_P99, "WAIT_P99_");
        if (throttling != NO_FIELD && throttling != extra)
            add_sides(&table, sides, throttling, fields[throttling].title);
        if (extra != NO_FIELD && extra != FIELD_CPU_TIME)
            add_change(comparison, &table, sides, extra);
        if (out->format == OUTPUT_TEXT)
            result_add_cgroup(&table, FIT_KEPT, row->node->path, row->node->label);
    }
    result_end(&table);
    output_text(out, RULE);
}

void cgroup_changes_write(const Comparison *comparison, Field extra, Output *out) {
    const Epoch *baseline = comparison->frames[BASELINE].epoch, *current = comparison->frames[CURRENT].epoch;
    const char *unmeasured = cgroups_unmeasured(current) ?: cgroups_unmeasured(baseline);
    /* Files from perf and dumps of /proc/schedstat never have cgroups; that needs no remark. */
    if (unmeasured && baseline->header.wall_end_ns && current->header.wall_end_ns)
        output_text(out, "CGROUPS: n/a (%s)\n", unmeasured);
    if (unmeasured)
        page_unmeasured(out, "Cgroups were", unmeasured);
    if (unmeasured && out->format == OUTPUT_JSON)
        json_add_null(&out->json, "cgroups");
    if (unmeasured)
        return;

    const CgroupSelection *selection = comparison->selection;
    AUTO_FREE Row *rows = calloc(selection->tree.n_nodes + 1, sizeof *rows);
    size_t n_rows = 0;
    out->failed |= !rows;
    for (size_t i = 0; rows && i < selection->tree.n_nodes; i++)
        if (selection->workloads[i].paths[0] == selection->tree.nodes[i].path)
            n_rows += make_row(comparison, selection->workloads[i], &rows[n_rows]);
    ARRAY_SORT(rows, n_rows, compare_rows);
    if (output_is_for_people(out)) {
        write_for_people(comparison, rows, n_rows, extra, out);
        return;
    }

    Result table = {out, "cgroups"};
    for (size_t i = 0; i < n_rows; i++) {
        Figures sides[N_SIDES];
        figures_of(comparison, (Scope){rows[i].workload}, sides);
        if (out->format == OUTPUT_JSON)
            write_json_row(comparison, &rows[i], sides, &table);
        else
            write_csv_rows(comparison, &rows[i], sides, out);
    }
    result_end(&table);
}
