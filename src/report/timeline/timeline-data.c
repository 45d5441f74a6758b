#include "analysis/blame-text.h"
#include "output/marks.h"
#include "output/result.h"
#include "report/timeline/timeline-write.h"

static Word value_key(Field field) {
    const FieldInfo *info = &fields[field];
    return word_format("%s%s", info->key ?: info->metric, info->key || info->unit == UNIT_COUNT ? "" : "_ns");
}

static const char *kind_of(const Line *line) {
    return line->scope.is_cpu ? "cpu" : line->scope.cgroups.n_paths ? "cgroup" : "host";
}

static void add_bounds(Result *table, int64_t start_ns, int64_t end_ns) {
    result_row(table);
    result_add(table, (Column){"start_ns"}, cell_time(start_ns));
    result_add(table, (Column){"end_ns"}, cell_time(end_ns));
}

static void add_series(const Timeline *timeline, size_t index, Result *table) {
    const Series *series = &timeline->series;
    const Line *line = &series->lines[index];
    const CgroupNode *node = timeline_cgroup(timeline, line);
    JsonWriter *json = &table->out->json;
    result_row(table);
    json_add_string(json, "kind", kind_of(line));
    if (node)
        tree_add_name_json(&timeline->frame.tree, node->path, json);
    if (line->scope.is_cpu)
        json_add_u64(json, "cpu", line->scope.cpu);
    json_open_array(json, value_key(line->field).text);
    for (size_t step = 0; step < series->n_steps; step++) {
        Amount amount = series_amount(series, index, step);
        json_add_measured(json, NULL, !isnan(field_value(line->field, amount)), amount.value);
    }
    json_close(json);
    json_open_array(json, "covered_ns");
    for (size_t step = 0; step < series->n_steps; step++)
        json_add_u64(json, NULL, series_amount(series, index, step).covered_ns);
    json_close(json);
}

static void write_json(const Timeline *timeline, Output *out) {
    json_add_i64(&out->json, "step_ns", timeline->step_ns);
    Result points = {out, "points"}, lines = {out, "series"}, gaps = {out, "gaps"};
    for (size_t step = 0; step < timeline->series.n_steps; step++)
        add_bounds(&points, timeline->series.steps[step].wall_start_ns, timeline->series.steps[step].wall_end_ns);
    result_end(&points);
    for (size_t i = 0; i < timeline->series.n_lines; i++)
        add_series(timeline, i, &lines);
    result_end(&lines);
    Span gap;
    for (size_t position = 0; timeline_next_gap(timeline, &position, &gap);)
        add_bounds(&gaps, outline_wall_time(&timeline->outline, gap.start_ns),
                   outline_wall_time(&timeline->outline, gap.end_ns));
    result_end(&gaps);
    marks_show(out, &timeline->outline, timeline->span);
}

void timeline_write_data(const Timeline *timeline, Output *out) {
    if (out->format == OUTPUT_JSON) {
        write_json(timeline, out);
        return;
    }
    const Series *series = &timeline->series;
    Word key = value_key(timeline->field);
    Result table = {out};
    for (size_t step = 0; step < series->n_steps; step++)
        for (size_t i = 0; i < series->n_lines; i++) {
            const Line *line = &series->lines[i];
            Amount amount = series_amount(series, i, step);
            add_bounds(&table, series->steps[step].wall_start_ns, series->steps[step].wall_end_ns);
            result_add(&table, (Column){"kind"}, cell_text(kind_of(line)));
            result_add(&table, (Column){"path"},
                       cell_text(line->scope.cgroups.n_paths ? *line->scope.cgroups.paths : NULL));
            result_add(&table, (Column){"cpu"}, cell_if(line->scope.is_cpu, cell_count(line->scope.cpu)));
            result_add(&table, (Column){"covered_ns"}, cell_duration(amount.covered_ns));
            result_add(&table, (Column){key.text},
                       cell_if(!isnan(field_value(line->field, amount)), cell_count(amount.value)));
        }
    result_end(&table);
}
