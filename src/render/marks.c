#include "render/marks.h"

#include "query/wall-time.h"
#include "render/csv.h"
#include "render/grid.h"

/* Before the first epoch nothing ties history time to the wall clock. */
static size_t count_marks(const Outline *outline) {
    return outline->n_stretches ? outline->n_marks : 0;
}

int marks_print(const Outline *outline, const Style *style, FILE *out, Error *error) {
    static const GridColumn columns[] = {{"TIME", true}, {"KIND", true}, {"NAME", true}};
    if (count_marks(outline) == 0) {
        fputs("There are no marks.\n", out);
        return 0;
    }
    CLEANUP(grid_clear) Grid grid = {.columns = columns, .n_columns = N_ELEMENTS(columns)};
    for (size_t i = 0; i < outline->n_marks; i++) {
        const Mark *mark = &outline->marks[i];
        grid_add(&grid, "%s", wall_time_format_as(outline_wall_time(outline, mark->time_ns), "%F %T %Z").text);
        grid_add(&grid, "%s", mark_kind_name(mark->kind));
        grid_add(&grid, "%s", mark->name);
    }
    return grid_print(&grid, style, out, error);
}

void marks_print_csv(const Outline *outline, FILE *out) {
    Csv csv = {.out = out};
    fputs("time_ns,kind,name\n", out);
    for (size_t i = 0; i < count_marks(outline); i++) {
        csv_i64(&csv, outline_wall_time(outline, outline->marks[i].time_ns));
        csv_text(&csv, mark_kind_name(outline->marks[i].kind));
        csv_text(&csv, outline->marks[i].name);
        csv_end_row(&csv);
    }
}

void marks_add_json(const Outline *outline, Span span, JsonWriter *json) {
    json_open_array(json, "marks");
    for (size_t i = 0; i < count_marks(outline); i++) {
        const Mark *mark = &outline->marks[i];
        if (mark->time_ns < span.start_ns || mark->time_ns > span.end_ns)
            continue;
        json_open_object(json, NULL);
        json_add_i64(json, "time_ns", outline_wall_time(outline, mark->time_ns));
        json_add_string(json, "kind", mark_kind_name(mark->kind));
        json_add_string(json, "name", mark->name);
        json_close(json);
    }
    json_close(json);
}
