#include <math.h>

#include "query/sched-rows.h"
#include "render/sched.h"

static const char *const side_names[SIDE_LIMIT] = {"baseline", "current"};

/* A table with the rows that are shown of it. */
typedef struct ShownTable {
    const SchedView *view;
    const SchedTable *table;
    SchedRows rows;
} ShownTable;

static void add_side(JsonWriter *json, const ShownTable *shown, size_t side) {
    const SchedRows *rows = &shown->rows;
    SchedFigure figures[N_ELEMENTS(rows->rows)];
    for (size_t i = 0; i < rows->n_rows; i++)
        figures[i] = sched_figure(shown->view, shown->table, &rows->rows[i], side);

    const Coverage *coverage = shown->table->sides[side].coverage;
    json_add_u64(json, "n_cpus", MAX(coverage[FIELDS_EVENTS].n_cpus, coverage[FIELDS_TIMES].n_cpus));
    json_open_object(json, "totals");
    for (size_t i = 0; i < rows->n_rows; i++) {
        if (rows->rows[i].kind == ROW_AVG_PULLED || isnan(figures[i].total))
            json_add_double(json, rows->rows[i].name, (double)figures[i].total);
        else
            json_add_u64(json, rows->rows[i].name, (uint64_t)figures[i].total);
    }
    json_close(json);

    json_open_object(json, shown->table->is_domain ? "avg_jiffies" : "shares");
    for (size_t i = 0; i < rows->n_rows; i++) {
        const SchedRow *row = &rows->rows[i];
        if (row->has_share || row->has_interval)
            json_add_double(json, row->name, row->has_share ? figures[i].share : (double)figures[i].interval);
    }
    json_close(json);
}

static void add_changes(JsonWriter *json, const ShownTable *shown) {
    const SchedRows *rows = &shown->rows;
    json_open_object(json, "pct_change");
    for (size_t i = 0; i < rows->n_rows; i++)
        json_add_double(json, rows->rows[i].name, sched_change(shown->view, shown->table, &rows->rows[i]));
    json_close(json);

    bool by_rate = false;
    json_open_array(json, "new");
    for (size_t i = 0; i < rows->n_rows; i++) {
        by_rate = by_rate || sched_compares_rates(shown->view, shown->table, rows->rows[i].class);
        if (isinf(sched_change(shown->view, shown->table, &rows->rows[i])))
            json_add_string(json, NULL, rows->rows[i].name);
    }
    json_close(json);
    json_add_bool(json, "compares_rates", by_rate);
}

static void add_figures(JsonWriter *json, const ShownTable *shown) {
    if (shown->view->n_sides == 1) {
        add_side(json, shown, 0);
        return;
    }
    for (size_t side = 0; side < SIDE_LIMIT; side++) {
        json_open_object(json, side_names[side]);
        add_side(json, shown, side);
        json_close(json);
    }
    add_changes(json, shown);
}

static void add_group(JsonWriter *json, const char *key, const SchedView *view, const SchedGroup *group,
                      bool moved_only) {
    ShownTable shown = {view, &group->tables[0]};
    sched_rows_of(view, shown.table, moved_only, &shown.rows);
    json_open_object(json, key);
    json_add_string(json, "scope", group->label.text);
    add_figures(json, &shown);

    json_open_array(json, "domains");
    for (size_t i = 1; i < group->n_tables; i++) {
        shown.table = &group->tables[i];
        sched_rows_of(view, shown.table, moved_only, &shown.rows);
        if (shown.rows.n_rows == 0)
            continue;
        json_open_object(json, NULL);
        json_add_string(json, "domain", sched_level_id(&view->levels, shown.table->level).text);
        if (group->kind == SCHED_ONE_CPU)
            json_add_string(json, "cpus", *shown.table->span ? shown.table->span : NULL);
        add_figures(json, &shown);
        json_close(json);
    }
    json_close(json);
    if (key)
        json_close(json);
    else
        json_close_row(json);
}

static void add_elapsed(JsonWriter *json, const char *key, const SchedSide *side) {
    json_add_measured(json, key, side->measured && !side->since_boot, side->jiffies);
}

void sched_add_json(const SchedView *view, const SchedFormat *format, JsonWriter *json) {
    json_open_object(json, "scheduler");
    if (view->n_sides == 1) {
        add_elapsed(json, "elapsed_jiffies", &view->sides[0]);
    } else {
        json_open_object(json, "elapsed_jiffies");
        for (size_t side = 0; side < SIDE_LIMIT; side++)
            add_elapsed(json, side_names[side], &view->sides[side]);
        json_close(json);
    }

    json_open_array(json, "notes");
    for (size_t i = 0; i < view->n_notes; i++)
        json_add_string(json, NULL, view->notes[i]);
    json_close(json);

    add_group(json, "summary", view, &view->groups[0], format->changed_only);
    json_open_array(json, "breakdown");
    for (size_t i = 1; i < view->n_groups; i++)
        add_group(json, NULL, view, &view->groups[i], format->changed_only);
    json_close(json);
    json_close(json);
}
