#include <math.h>

#include "report/sched/sched-rows.h"
#include "report/sched/sched-write.h"

static const char *const side_names[SIDE_LIMIT] = {"baseline", "current"};

static void add_side(JsonWriter *json, const SchedTable *table, const SchedRows *rows, size_t side) {
    const Coverage *coverage = table->sides[side].coverage;
    json_add_u64(json, "n_cpus", MAX(coverage[FIELDS_EVENTS].n_cpus, coverage[FIELDS_TIMES].n_cpus));
    json_open_object(json, "totals");
    for (const SchedRow *row = rows->rows; row < rows->rows + rows->n_rows; row++) {
        if (row->kind == ROW_AVG_PULLED || isnan(row->sides[side].total))
            json_add_double(json, row->name, (double)row->sides[side].total);
        else
            json_add_u64(json, row->name, (uint64_t)row->sides[side].total);
    }
    json_close(json);

    json_open_object(json, table->is_domain ? "avg_jiffies" : "shares");
    for (const SchedRow *row = rows->rows; row < rows->rows + rows->n_rows; row++)
        if (row->has_share || row->has_interval)
            json_add_double(json, row->name,
                            row->has_share ? row->sides[side].share : (double)row->sides[side].interval);
    json_close(json);
}

static void add_figures(JsonWriter *json, const SchedView *view, const SchedTable *table, const SchedRows *rows) {
    if (view->n_sides == 1) {
        add_side(json, table, rows, 0);
        return;
    }
    for (size_t side = 0; side < SIDE_LIMIT; side++) {
        json_open_object(json, side_names[side]);
        add_side(json, table, rows, side);
        json_close(json);
    }
    json_open_object(json, "pct_change");
    for (size_t i = 0; i < rows->n_rows; i++)
        json_add_double(json, rows->rows[i].name, rows->rows[i].change);
    json_close(json);

    bool by_rate = false;
    json_open_array(json, "new");
    for (size_t i = 0; i < rows->n_rows; i++) {
        by_rate = by_rate || sched_compares_rates(view, table, rows->rows[i].class);
        if (isinf(rows->rows[i].change))
            json_add_string(json, NULL, rows->rows[i].name);
    }
    json_close(json);
    json_add_bool(json, "compares_rates", by_rate);
}

static void add_group(JsonWriter *json, const SchedView *view, const SchedGroup *group) {
    SchedRows rows;
    sched_rows_of(view, &group->tables.items[0], &rows);
    json_add_string(json, "scope", group->label.text);
    add_figures(json, view, &group->tables.items[0], &rows);

    json_open_array(json, "domains");
    for (const SchedTable *table = group->tables.items + 1; table < group->tables.items + group->tables.n; table++) {
        sched_rows_of(view, table, &rows);
        if (rows.n_rows == 0)
            continue;
        json_open_object(json, NULL);
        json_add_string(json, "domain", sched_level_id(&view->levels, table->level).text);
        if (group->grouping == GROUP_BY_CPU)
            json_add_string(json, "cpus", *table->span ? table->span : NULL);
        add_figures(json, view, table, &rows);
        json_close(json);
    }
    json_close(json);
}

static void add_elapsed(JsonWriter *json, const char *key, const SchedSide *side) {
    json_add_measured(json, key, side->measured && !side->since_boot, side->jiffies);
}

void sched_write_json(Output *out, const SchedView *view) {
    JsonWriter *json = &out->json;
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
    for (size_t i = 0; i < texts_count(&view->notes); i++)
        json_add_string(json, NULL, texts_at(&view->notes, i));
    json_close(json);

    json_open_object(json, "summary");
    add_group(json, view, &view->groups[0]);
    json_close(json);
    json_open_array(json, "breakdown");
    for (size_t i = 1; i < view->n_groups; i++) {
        json_open_object(json, NULL);
        add_group(json, view, &view->groups[i]);
        json_close_row(json);
    }
    json_close(json);
    json_close(json);
}
