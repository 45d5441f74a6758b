#include "output/result.h"

#include "output/result-writer.h"

static const ResultWriter *const writers[] = {
    [OUTPUT_TEXT] = &text_writer,
    [OUTPUT_JSON] = &json_writer,
    [OUTPUT_CSV] = &csv_writer,
    [OUTPUT_HTML] = &html_writer,
};

Cell cell_missing(const char *reason) {
    return (Cell){CELL_MISSING, .text = reason};
}

Cell cell_if(bool measured, Cell cell) {
    return measured ? cell : cell_missing(NULL);
}

Cell cell_text(const char *text) {
    return (Cell){CELL_TEXT, .text = text ? text : ""};
}

Cell cell_bool(bool value) {
    return (Cell){CELL_BOOL, .count = value};
}

Cell cell_count(uint64_t count) {
    return (Cell){CELL_COUNT, .count = count};
}

Cell cell_duration(uint64_t ns) {
    return (Cell){CELL_DURATION, .count = ns};
}

Cell cell_time(int64_t wall_ns) {
    return (Cell){CELL_TIME, .integer = wall_ns};
}

Cell cell_real(long double value, int decimals) {
    return cell_if(isfinite(value), (Cell){CELL_REAL, decimals, .real = value});
}

Cell cell_percent(double percent, int decimals) {
    return cell_if(isfinite(percent), (Cell){CELL_PERCENT, decimals, .real = percent});
}

Cell cell_number(long double value) {
    if (value != floorl(value) || value < -0x1p63L || value >= 0x1p64L)
        return cell_real(value, 2);
    return value < 0 ? (Cell){CELL_INTEGER, .integer = (int64_t)value} : cell_count((uint64_t)value);
}

static const ResultWriter *writer_of(const Result *table) {
    return writers[table->out->format];
}

static void end_line(Result *table) {
    /* After a failure rows stay open, so nothing more may be added to the JSON. */
    table->out->json.failed |= table->out->failed;
    if (table->n_lines > 0 && writer_of(table)->end_line && !table->out->failed)
        writer_of(table)->end_line(table);
}

static void begin_line(Result *table, bool heading_only) {
    end_line(table);
    table->heading_only = heading_only;
    table->n_rows += !heading_only;
    table->n_lines++;
    table->position = 0;
    if (writer_of(table)->begin_line)
        writer_of(table)->begin_line(table);
}

void result_row(Result *table) {
    begin_line(table, false);
}

void result_heading(Result *table) {
    begin_line(table, true);
}

void result_add(Result *table, Column column, Cell cell) {
    const ResultWriter *writer = writer_of(table);
    table->last_shown = writer->for_people && column.title && !table->heading_only;
    if (table->out->failed || !(writer->for_people ? column.title : column.key))
        return;
    writer->add(table, &column, &cell);
    table->position++;
}

void result_reword(Result *table, const char *format, ...) {
    if (!table->last_shown || table->out->failed)
        return;
    table->text.size = table->cells[table->n_cells - 1].offset;
    va_list arguments;
    va_start(arguments, format);
    table->out->failed |= buffer_vprintf(&table->text, format, arguments) < 0;
    va_end(arguments);
    result_append(table, "", 1);
}

void result_colour(Result *table, const char *colour) {
    if (table->last_shown && !table->out->failed)
        table->cells[table->n_cells - 1].colour = colour;
}

void result_open_group(Result *table, const char *key) {
    if (table->out->format == OUTPUT_JSON && !table->heading_only)
        json_open_object(&table->out->json, key);
}

void result_close_group(Result *table) {
    if (table->out->format == OUTPUT_JSON && !table->heading_only)
        json_close(&table->out->json);
}

void result_end(Result *table) {
    end_line(table);
    if (writer_of(table)->end && !table->out->failed)
        writer_of(table)->end(table);
    result_discard(table);
}

void result_discard(Result *table) {
    buffer_clear(&table->text);
    free(table->cells);
    *table = (Result){table->out, table->key, table->indent};
}
