#include "output/marks.h"

#include "output/result.h"
#include "window/wall-time.h"

static void add_cells(Result *table, const Mark *mark, int64_t wall_ns) {
    result_add(table, (Column){"time_ns", "TIME", .left = true}, cell_time(wall_ns));
    result_reword(table, "%s", wall_time_format_as(wall_ns, "%F %T %Z").text);
    result_add(table, (Column){"kind", "KIND", .left = true}, cell_text(mark_kind_name(mark->kind)));
    result_add(table, (Column){"name", "NAME", .left = true}, cell_text(mark->name));
}

size_t marks_show(Output *out, const Outline *outline, Span span) {
    Result table = {out, "marks"};
    if (out->format == OUTPUT_CSV) {
        result_heading(&table);
        add_cells(&table, &(Mark){0}, 0);
    }
    /* Before the first epoch nothing ties history time to the wall clock. */
    for (size_t i = 0; i < outline->n_marks && outline->n_stretches > 0; i++) {
        const Mark *mark = &outline->marks[i];
        if (mark->time_ns < span.start_ns || mark->time_ns > span.end_ns)
            continue;
        result_row(&table);
        add_cells(&table, mark, outline_wall_time(outline, mark->time_ns));
    }
    size_t n_rows = table.n_rows;
    result_end(&table);
    return n_rows;
}
