#include "report/diff/standouts.h"

#include <string.h>

#include "analysis/blame-text.h"
#include "base/array.h"
#include "output/comparison-csv.h"
#include "output/page.h"
#include "output/result.h"
#include "output/window-heading.h"

#define N_SHOWN 6
#define N_IN_A_PAGE 12
#define NOTHING "Nothing stands out from the normal variation between epochs."
#define TITLE "What stands out from the normal variation between epochs"

static double own_value(const Frame *frame, const CgroupNode *node, Field field) {
    Figures figures = frame_figures(frame, (Scope){cgroup_alone(node), .own_tasks = true});
    return figures_value(&figures, field);
}

/* It is named after the chosen cgroup that moved most, of the current window if that has any. */
static Standout standout_of(const Comparison *comparison, CgroupSet workload, Field field) {
    const Frame *frames = comparison->frames;
    Standout standout = {NULL, field, comparison_of_workload(comparison, workload, field)};
    double direction = standout.change.after > standout.change.before ? 1 : -1, most = 0;
    for (size_t side = N_SIDES; !standout.workload && side-- > 0;)
        for (size_t i = 0; i < workload.n_paths; i++) {
            const CgroupNode *node = cgroup_tree_find(&frames[side].tree, workload.paths[i]);
            if (!node || !cgroup_set_covers(comparison->selection->followed, node->path))
                continue;
            double moved =
                direction * (own_value(&frames[CURRENT], node, field) - own_value(&frames[BASELINE], node, field));
            standout.n_replicas++;
            if (!standout.workload || moved > most) {
                standout.workload = node;
                most = moved;
            }
        }
    return standout;
}

/* Times compare with each other; counts and percentiles follow them. */
static double weight_of(const Standout *standout) {
    const FieldInfo *info = &fields[standout->field];
    double size = fabs(standout->change.after - standout->change.before) / info->least;
    return info->unit == UNIT_TIME ? size : 1 - 1 / size;
}

static int compare_standouts(const void *left, const void *right) {
    const Standout *a = left, *b = right;
    return COMPARE(weight_of(b), weight_of(a))
               ?: strcmp(a->workload ? cgroup_name(a->workload) : "", b->workload ? cgroup_name(b->workload) : "");
}

/* Returns whether it counts as a test, which what is too small to stand out does not. */
static bool consider(Standouts *standouts, Standout standout, bool is_wanted) {
    bool is_test = fmax(standout.change.before, standout.change.after) >= fields[standout.field].least;
    if (is_test && is_wanted)
        standouts->items[standouts->n_items++] = standout;
    return is_test;
}

void standouts_find(const Comparison *comparison, Standouts *ret) {
    ret->n_items = 0;
    ret->judged = false;
    /* Epochs vary in their rates, which says nothing of totals. */
    if (comparison->totals)
        return;
    size_t n_tests = 0;
    for (Field field = 0; field < N_FIELDS; field++) {
        if (!fields[field].stands_out)
            continue;
        Change change = comparison_of_whole(comparison, field);
        ret->judged |= change.n_steps >= CHANGE_MIN_STEPS;
        n_tests += consider(ret, (Standout){NULL, field, change}, true);
    }
    for (const CgroupSet *tested = comparison->tested; tested < comparison->tested + comparison->n_tested; tested++)
        for (const Field *field = workload_fields; field < workload_fields + N_WORKLOAD_FIELDS; field++) {
            Standout standout = standout_of(comparison, *tested, *field);
            n_tests += consider(ret, standout, standout.workload);
        }

    size_t n_kept = 0;
    for (size_t i = 0; i < ret->n_items; i++)
        if (change_stands_out(&ret->items[i].change, fields[ret->items[i].field].least, n_tests))
            ret->items[n_kept++] = ret->items[i];
    ret->n_items = n_kept;
    ARRAY_SORT(ret->items, ret->n_items, compare_standouts);
}

static bool is_waiting(Field field) {
    return field != FIELD_CPU_TIME && fields[field].unit != UNIT_COUNT;
}

static void add_row(Result *table, const Standout *standout, const char *whole) {
    const Style *style = table->out->style;
    const Change *change = &standout->change;
    const CgroupNode *node = standout->workload;
    Field field = standout->field;
    result_row(table);
    result_add(table, (Column){"metric", "WHAT", .left = true}, cell_text(fields[field].metric));
    result_reword(table, "%s", fields[field].phrase);
    result_add(table, (Column){"baseline", "BEFORE"}, cell_real(change->before, 0));
    result_reword(table, "%s", field_format(field, change->before).text);
    result_add(table, (Column){"current", "AFTER"}, cell_real(change->after, 0));
    result_reword(table, "%s", field_format(field, change->after).text);
    result_add(table, (Column){"pct_change", "CHANGE"}, cell_real(change_percent(change->before, change->after), 0));
    result_reword(table, "%s", change_format(change->before, change->after).text);
    result_colour(table, !is_waiting(field)               ? style->notice
                         : change->after > change->before ? style->bad
                                                          : style->good);
    result_add(table, (Column){"path", "WHERE", .left = true}, cell_text(node ? node->path : NULL));
    result_reword(table, "%s%s", node ? cgroup_name(node) : whole, standout->n_replicas > 1 ? " and its replicas" : "");
    result_add(table, (Column){"label"}, cell_text(node ? node->label : NULL));
    result_add(table, (Column){"workload"}, cell_text(node ? node->workload : NULL));
}

static const char *whole_name(const Comparison *comparison) {
    return comparison->selection->named.n_paths > 0 ? "chosen cgroups" : "host";
}

bool standouts_have_more_waiting(const Standouts *standouts) {
    bool waits_more = false;
    for (const Standout *standout = standouts->items;
         standout < standouts->items + MIN(standouts->n_items, (size_t)N_SHOWN); standout++)
        waits_more |= is_waiting(standout->field) && standout->change.after > standout->change.before;
    return waits_more;
}

void standouts_say_first(const Standouts *standouts, const Comparison *comparison, Prose *prose) {
    const Standout *first = standouts->items;
    if (standouts->judged && standouts->n_items == 0)
        prose_add(prose, NOTHING "\n");
    if (standouts->n_items > 0)
        prose_add(prose, "The %s of %s%s %s from %s to %s.\n", fields[first->field].phrase,
                  first->workload ? "" : "the ",
                  first->workload ? cgroup_name(first->workload) : whole_name(comparison),
                  first->change.after > first->change.before ? "rose" : "fell",
                  field_format(first->field, first->change.before).text,
                  field_format(first->field, first->change.after).text);
}

static void write_csv_row(const Standout *standout, Output *out) {
    const Change *change = &standout->change;
    comparison_row(out, &(ComparedFigure){"standout", standout->workload ? standout->workload->path : "all", NULL,
                                          fields[standout->field].metric, change->before, change->after,
                                          change_percent(change->before, change->after)});
}

void standouts_write(const Standouts *standouts, const Comparison *comparison, Output *out) {
    if (!standouts->judged && out->format == OUTPUT_JSON)
        json_add_null(&out->json, "standouts");
    if (!standouts->judged)
        return;

    if (standouts->n_items == 0) {
        output_text(out, NOTHING "\n");
    } else {
        output_text(out, "%s" TITLE ":%s\n", out->style->bold, out->style->reset);
        page_element(out, "h2", TITLE);
    }
    size_t limit = out->format == OUTPUT_TEXT ? N_SHOWN : out->format == OUTPUT_HTML ? N_IN_A_PAGE : SIZE_MAX;
    Result table = {out, "standouts", "  "};
    for (size_t i = 0; i < MIN(standouts->n_items, limit); i++)
        if (out->format == OUTPUT_CSV)
            write_csv_row(&standouts->items[i], out);
        else
            add_row(&table, &standouts->items[i], whole_name(comparison));
    result_end(&table);
    if (standouts->n_items > limit) {
        output_text(out, "  and %zu more\n", standouts->n_items - limit);
        page_element(out, "p class=dim", "and %zu more", standouts->n_items - limit);
    }
    if (standouts_have_more_waiting(standouts))
        output_command(out, "To see who caused the waiting:", "why", comparison->windows[CURRENT],
                       comparison->selection->named);
    output_text(out, "\n");
}
