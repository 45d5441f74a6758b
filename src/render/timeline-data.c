#include "render/csv.h"
#include "render/marks.h"
#include "render/timeline.h"

static const char *const kind_names[] = {[SERIES_HOST] = "host", [SERIES_CGROUP] = "cgroup", [SERIES_CPU] = "cpu"};

static void add_series(const Timeline *timeline, size_t index, JsonWriter *json) {
    const TimelineSeries *series = &timeline->series[index];
    json_open_object(json, NULL);
    json_add_string(json, "kind", kind_names[series->kind]);
    if (series->kind == SERIES_CGROUP) {
        json_add_string(json, "path", series->path);
        json_add_string(json, "label", *series->label ? series->label : NULL);
    } else if (series->kind == SERIES_CPU) {
        json_add_u64(json, "cpu", series->cpu);
    }
    json_open_array(json, "run_delay_ns");
    for (size_t point = 0; point < timeline->n_points; point++) {
        Delay delay = timeline_delay(timeline, point, index);
        json_add_measured(json, NULL, delay.covered_ns > 0, delay.run_delay_ns);
    }
    json_close(json);
    json_open_array(json, "covered_ns");
    for (size_t point = 0; point < timeline->n_points; point++)
        json_add_u64(json, NULL, timeline_delay(timeline, point, index).covered_ns);
    json_close(json);
    json_close_row(json);
}

static void add_bounds(int64_t start_ns, int64_t end_ns, JsonWriter *json) {
    json_open_object(json, NULL);
    json_add_i64(json, "start_ns", start_ns);
    json_add_i64(json, "end_ns", end_ns);
    json_close(json);
}

void timeline_add_json(const Timeline *timeline, JsonWriter *json) {
    json_add_i64(json, "step_ns", timeline->step_ns);
    json_open_array(json, "points");
    for (size_t point = 0; point < timeline->n_points; point++)
        add_bounds(timeline->points[point].wall_start_ns, timeline->points[point].wall_end_ns, json);
    json_close(json);

    json_open_array(json, "series");
    for (size_t i = 0; i < timeline->n_series; i++)
        add_series(timeline, i, json);
    json_close(json);

    json_open_array(json, "gaps");
    Span gap;
    for (size_t position = 0; timeline_next_gap(timeline, &position, &gap);)
        add_bounds(outline_wall_time(&timeline->outline, gap.start_ns),
                   outline_wall_time(&timeline->outline, gap.end_ns), json);
    json_close(json);
    marks_add_json(&timeline->outline, timeline->span, json);
}

void timeline_print_csv(const Timeline *timeline, FILE *out) {
    Csv csv = {.out = out};
    fputs("start_ns,end_ns,kind,path,cpu,covered_ns,run_delay_ns\n", out);
    for (size_t point = 0; point < timeline->n_points; point++)
        for (size_t i = 0; i < timeline->n_series; i++) {
            const TimelineSeries *series = &timeline->series[i];
            Delay delay = timeline_delay(timeline, point, i);
            csv_i64(&csv, timeline->points[point].wall_start_ns);
            csv_i64(&csv, timeline->points[point].wall_end_ns);
            csv_text(&csv, kind_names[series->kind]);
            csv_text(&csv, series->path);
            csv_measured(&csv, series->kind == SERIES_CPU, series->cpu);
            csv_u64(&csv, delay.covered_ns);
            csv_measured(&csv, delay.covered_ns > 0, delay.run_delay_ns);
            csv_end_row(&csv);
        }
}
