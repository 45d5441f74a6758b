/*
 * Each line gives one cell of a sheet whose rows are a group of CPUs and a cgroup, and whose columns are events. The
 * sheet becomes an epoch only at the end, because a later line can change an event's name and the length of the run.
 */
#include "decode/perfstat/perf-stat.h"

#include <math.h>
#include <string.h>

#include "base/cpuset.h"
#include "base/quantity.h"
#include "base/text.h"
#include "decode/perfstat/perf-stat-json.h"
#include "decode/perfstat/perf-stat-parse.h"
#include "decode/perfstat/perf-stat-runs.h"
#include "model/section-counters.h"

#define RECOGNITION_LIMIT ((size_t)64 << 10)
#define TABLE_HEADING "Performance counter stats for"
#define INTERVAL_TABLE_HEADING "counts unit events"
#define RUN_HEADING "# started on"
#define EVENT_NAME_LIMIT 240
/* What perf prints as 0.00%. */
#define LEAST_PERCENT 0.005
/* A file that covers less does not tell how long perf ran. */
#define SHORTEST_NS 1000

/* The tables in which lines are gathered. A row's number in one serves as a key in the next. */
enum {
    PLACE_N_CPUS,
    PLACE_FIRST_CPU,
    N_PLACE_VALUES
};
enum {
    ROW_KEY_PLACE,
    ROW_KEY_CGROUP,
    N_ROW_KEYS
};
enum {
    ROW_LONGEST_NS,
    N_ROW_VALUES
};
enum {
    COLUMN_KEY_NAME,
    COLUMN_KEY_OCCURRENCE,
    N_COLUMN_KEYS
};
enum {
    COLUMN_UNIT,
    COLUMN_RUNNING_NS,
    COLUMN_SUPPORTED,
    COLUMN_FULL_NAME,
    N_COLUMN_VALUES
};
enum {
    CELL_KEY_ROW,
    CELL_KEY_COLUMN,
    N_CELL_KEYS
};
enum {
    CELL_MISSED = N_COUNT_VALUES,
    /* Of an event's first occurrence in a row: the latest interval that has the event, and how many times. */
    CELL_INTERVAL_NS,
    CELL_N_OCCURRENCES,
    N_CELL_VALUES
};

static const Schema place_schema = {.n_keys = N_TOPOLOGY_KEYS, .n_values = N_PLACE_VALUES};
static const Schema row_schema = {.n_keys = N_ROW_KEYS, .n_values = N_ROW_VALUES};
static const Schema column_schema = {.n_keys = N_COLUMN_KEYS, .n_values = N_COLUMN_VALUES};
static const Schema cell_schema = {.n_keys = N_CELL_KEYS, .n_values = N_CELL_VALUES};

typedef struct Reader {
    Epoch *epoch;
    Table places;
    Table rows;
    Table columns;
    Table cells;
    RunCheck run;
    /* Shares belong to the group above them, and to the cgroup of the count above that. */
    bool in_group;
    Word group_pmu;
    double group_percent;
    Name cgroup;
    uint64_t duration_ns;
    bool repeats_events;
    Error *error;
} Reader;

static void reader_clear(Reader *reader) {
    epoch_free(reader->epoch);
    table_clear(&reader->places);
    table_clear(&reader->rows);
    table_clear(&reader->columns);
    table_clear(&reader->cells);
    run_check_clear(&reader->run);
}

static bool is_table(Slice text) {
    return slice_find(text, TABLE_HEADING) || slice_find(text, INTERVAL_TABLE_HEADING);
}

bool perf_stat_recognises(const char *text, size_t size) {
    Slice head = {text, MIN(size, RECOGNITION_LIMIT)};
    if (is_table(head) || slice_find(head, RUN_HEADING) || slice_find(head, PERF_STAT_JSON_COUNT))
        return true;
    PerfStatLine line = {0};
    for (Lines lines = {head}; lines_next(&lines);) {
        int r = perf_stat_line_parse(lines.line, &line, NULL);
        if (r == LINE_COUNT || r == -ENOTSUP || (r < 0 && perf_stat_line_has_percentage(lines.line)))
            return true;
    }
    return false;
}

static uint64_t saturated(long double value) {
    return value + 0.5L < 0x1p64L ? (uint64_t)(value + 0.5L) : UINT64_MAX;
}

static int note_cgroup(Reader *reader, const PerfStatLine *line) {
    reader->cgroup = NAME_EMPTY;
    if (!*line->cgroup)
        return 0;
    AUTO_FREE char *path = text_format("/%s", line->cgroup + strspn(line->cgroup, "/"));
    return path ? names_add_raw(&reader->epoch->names, path, &reader->cgroup) : -ENOMEM;
}

/* The values of a cell, its row and its column, until the next search. */
typedef struct Cell {
    uint64_t *values;
    uint64_t *row;
    uint64_t *column;
} Cell;

static int find_cell(Reader *reader, const PerfStatLine *line, const char *event, uint64_t occurrence, Cell *ret) {
    Name name;
    size_t place, row, column, cell;
    if (names_add_raw(&reader->epoch->names, event, &name) < 0 ||
        table_upsert(&reader->places, line->place, &place) < 0 ||
        table_upsert(&reader->rows, KEYS((uint32_t)place, reader->cgroup), &row) < 0 ||
        table_upsert(&reader->columns, KEYS(name, (uint32_t)occurrence), &column) < 0 ||
        table_upsert(&reader->cells, KEYS((uint32_t)row, (uint32_t)column), &cell) < 0)
        return error_no_memory(reader->error);
    if (reader->columns.n_rows > PERF_STAT_EVENT_LIMIT || reader->cells.n_rows > PERF_STAT_CELL_LIMIT)
        return error_set(reader->error, E2BIG, "there are more than %d events, or more than %d counts in an interval",
                         PERF_STAT_EVENT_LIMIT, PERF_STAT_CELL_LIMIT);
    uint64_t *n_cpus = &table_values(&reader->places, place)[PLACE_N_CPUS];
    *n_cpus = MAX(*n_cpus, MAX(line->n_cpus, 1U));
    *ret = (Cell){table_values(&reader->cells, cell), table_values(&reader->rows, row),
                  table_values(&reader->columns, column)};
    return 0;
}

/* perf repeats an event for each group that has it, so a column is a name and its occurrence in the row. */
static int find_next_occurrence(Reader *reader, const PerfStatLine *line, Cell *ret) {
    int r = find_cell(reader, line, line->event, 0, ret);
    if (r < 0)
        return r;
    uint64_t *first = ret->values;
    uint64_t occurrence = first[CELL_INTERVAL_NS] == (uint64_t)line->time_ns ? first[CELL_N_OCCURRENCES] : 0;
    first[CELL_INTERVAL_NS] = (uint64_t)line->time_ns;
    first[CELL_N_OCCURRENCES] = occurrence + 1;
    reader->repeats_events |= occurrence > 0;
    return occurrence > 0 ? find_cell(reader, line, line->event, occurrence, ret) : 0;
}

/* Metrics take the clocks in nanoseconds, so any unit but perf's own would make them wrong. */
static bool is_clock_in_unknown_unit(const PerfStatLine *line) {
    bool is_clock = strncasecmp(line->event, "task-clock", strlen("task-clock")) == 0 ||
                    strncasecmp(line->event, "cpu-clock", strlen("cpu-clock")) == 0;
    return is_clock && *line->unit && strcasecmp(line->unit, "msec") != 0 && strcasecmp(line->unit, "ns") != 0;
}

static int add_count(Reader *reader, const PerfStatLine *line) {
    if (is_clock_in_unknown_unit(line))
        return error_set(reader->error, EBADMSG, "a clock's unit is msec or ns, not \"%.40s\"", line->unit);
    Name unit;
    if (note_cgroup(reader, line) < 0 || names_add_raw(&reader->epoch->names, line->unit, &unit) < 0)
        return error_no_memory(reader->error);
    Cell found;
    int r = find_next_occurrence(reader, line, &found);
    if (r < 0)
        return r;
    uint64_t *cell = found.values;
    found.column[COLUMN_UNIT] = unit;
    found.column[COLUMN_SUPPORTED] |= line->reading != READING_NOT_SUPPORTED;
    sum_add(&found.column[COLUMN_RUNNING_NS], line->running_ns);

    /* At 100% of no time, the cgroup did not run. With time, perf dropped a count because one CPU had none. */
    uint64_t *longest_ns = &found.row[ROW_LONGEST_NS];
    if (line->reading != READING_COUNTED) {
        *longest_ns = MAX(*longest_ns, value_merge(MERGE_SUM, cell[COUNT_ENABLED_NS], line->running_ns));
        cell[CELL_MISSED] |= line->reading == READING_NOT_COUNTED && (line->running_percent < 100 || line->running_ns);
        return 0;
    }

    bool in_parts = *line->unit && strcasecmp(line->unit, "ns") != 0;
    long double count = line->value * (in_parts ? PERF_STAT_UNIT_PARTS : 1);
    double share = MIN(MAX(line->running_percent, LEAST_PERCENT) / 100, 1.0);
    uint64_t running_ns = MAX(line->running_ns, (uint64_t)1);
    if (saturated(count) == UINT64_MAX)
        return error_set(reader->error, ERANGE, "the count does not fit 64 bits");
    sum_add(&cell[COUNT_RAW], saturated(count * share));
    sum_add(&cell[COUNT_SCALED], saturated(count));
    sum_add(&cell[COUNT_RUNNING_NS], running_ns);
    sum_add(&cell[COUNT_ENABLED_NS], saturated((long double)running_ns / share));
    *longest_ns = MAX(*longest_ns, cell[COUNT_ENABLED_NS]);
    return 0;
}

static int add_line(Reader *reader, const PerfStatLine *line, size_t number) {
    reader->in_group = false;
    int r = run_check_add(&reader->run, line, number, reader->error);
    if (r <= 0)
        return r;
    if (strlen(line->event) > EVENT_NAME_LIMIT || strchr(line->event, '#'))
        return error_set(reader->error, EBADMSG, "an event's name has at most %d bytes, and no #", EVENT_NAME_LIMIT);
    if (strncasecmp(line->event, "duration_time", strlen("duration_time")) != 0)
        return add_count(reader, line);
    reader->duration_ns = MAX(reader->duration_ns, saturated(line->value));
    return 0;
}

static void begin_group(Reader *reader, const PerfStatLine *line) {
    const RunCheck *run = &reader->run;
    const char *pmu = strchr(line->event, '(');
    reader->in_group = run->scope && strcmp(run->scope, line->scope) == 0 && !run->in_summary;
    reader->group_pmu = pmu ? word_format(" [%.*s]", (int)strcspn(pmu + 1, ")#"), pmu + 1) : (Word){""};
    reader->group_percent = line->running_percent;
}

static int add_share(Reader *reader, const PerfStatLine *line) {
    const char *metric = strrchr(line->event, ' ');
    if (!metric || strchr(metric, '#'))
        return 0;
    metric += 1 + (strncasecmp(metric + 1, "tma_", strlen("tma_")) == 0 ? strlen("tma_") : 0);
    AUTO_FREE char *event = text_format(PERF_STAT_SHARE "%.100s%s", metric, reader->group_pmu.text);
    Name unit;
    if (!event || names_add(&reader->epoch->names, "%", &unit) < 0)
        return error_no_memory(reader->error);
    Cell cell;
    int r = find_cell(reader, line, event, 0, &cell);
    if (r < 0)
        return r;
    cell.column[COLUMN_UNIT] = unit;
    cell.column[COLUMN_SUPPORTED] = true;
    if (!isnan(line->running_percent))
        reader->group_percent = line->running_percent;
    cell.values[SAVED_SHARE_READINGS]++;
    cell.values[SAVED_SHARE_PARTS] = saturated(fmaxl(line->value + SAVED_SHARE_OFFSET, 0) * PERF_STAT_UNIT_PARTS);
    cell.values[SAVED_SHARE_COVERAGE_PARTS] = saturated(fmin(reader->group_percent, 100) / 100 * PERF_STAT_UNIT_PARTS);
    return 0;
}

static int read_lines(Reader *reader, Slice text) {
    PerfStatLine line = {0};
    for (Lines lines = {text}; lines_next(&lines);) {
        int r = perf_stat_line_parse(lines.line, &line, reader->error);
        if (r == LINE_OTHER)
            reader->run.has_ended |= reader->run.scope && slice_find(lines.line, RUN_HEADING);
        else if (r == LINE_COUNT)
            r = add_line(reader, &line, lines.number);
        else if (r == LINE_GROUP)
            begin_group(reader, &line);
        else if (r == LINE_SHARE && reader->in_group)
            r = add_share(reader, &line);
        if (r < 0) {
            error_prefix(reader->error, "line %zu", lines.number);
            return r;
        }
    }
    return run_check_finish(&reader->run, reader->error);
}

/* A row of CPUs was enabled for the whole run, once for each CPU; a cgroup's or a task's was not. */
static uint64_t elapsed_ns(const Reader *reader) {
    if (reader->run.time_ns > 0)
        return (uint64_t)reader->run.time_ns;
    if (reader->duration_ns > 0)
        return MIN(reader->duration_ns, (uint64_t)INT64_MAX);
    uint64_t longest_ns = 1;
    for (size_t row = 0; *reader->run.scope && row < reader->rows.n_rows; row++) {
        const uint32_t *keys = table_keys(&reader->rows, row);
        uint64_t n_cpus = table_values(&reader->places, keys[ROW_KEY_PLACE])[PLACE_N_CPUS];
        if (keys[ROW_KEY_CGROUP] == NAME_EMPTY)
            longest_ns = MAX(longest_ns, table_values(&reader->rows, row)[ROW_LONGEST_NS] / n_cpus);
    }
    return MIN(longest_ns, (uint64_t)INT64_MAX);
}

static int write_topology(Reader *reader) {
    Table *topology = &reader->epoch->tables[SECTION_TOPOLOGY];
    uint32_t next_cpu = 0;
    for (size_t place = 0; place < reader->places.n_rows; place++) {
        uint32_t keys[N_TOPOLOGY_KEYS];
        uint64_t *values = table_values(&reader->places, place);
        memcpy(keys, table_keys(&reader->places, place), sizeof keys);
        next_cpu = keys[TOPOLOGY_KEY_CPU] == TOPOLOGY_UNKNOWN ? next_cpu : keys[TOPOLOGY_KEY_CPU];
        values[PLACE_FIRST_CPU] = next_cpu;
        if (next_cpu + values[PLACE_N_CPUS] > CPU_NUMBER_LIMIT)
            return error_set(reader->error, E2BIG, "there are more than %u CPUs", CPU_NUMBER_LIMIT);
        for (uint64_t i = 0; i < values[PLACE_N_CPUS]; i++) {
            keys[TOPOLOGY_KEY_CPU] = next_cpu++;
            if (table_merge_row(topology, keys, &reader->epoch->header.covered_ns) < 0)
                return error_no_memory(reader->error);
        }
    }
    return 0;
}

/* The members of a group are printed together and run for exactly the same time. */
static bool joins_group(const Table *columns, size_t first, size_t column) {
    for (size_t member = first; member < column; member++)
        if (table_keys(columns, member)[COLUMN_KEY_NAME] == table_keys(columns, column)[COLUMN_KEY_NAME])
            return false;
    return table_values(columns, first)[COLUMN_RUNNING_NS] == table_values(columns, column)[COLUMN_RUNNING_NS];
}

static int write_event(Epoch *epoch, const char *name, uint64_t *column) {
    Name full_name, problem;
    if (names_add(&epoch->names, name, &full_name) < 0 ||
        names_add(&epoch->names, column[COLUMN_SUPPORTED] ? "" : "perf found it not supported", &problem) < 0 ||
        table_merge_row(&epoch->tables[SECTION_EVENTS], KEYS(full_name, problem), &epoch->header.covered_ns) < 0)
        return -ENOMEM;
    column[COLUMN_FULL_NAME] = full_name;
    if (column[COLUMN_UNIT] == NAME_EMPTY)
        return 0;
    AUTO_FREE char *fact = text_format(FACT_PERF_STAT_UNIT "%s", name);
    return fact ? facts_add(epoch, fact, epoch_text(epoch, (Name)column[COLUMN_UNIT])) : -ENOMEM;
}

static int write_events(Reader *reader) {
    size_t first_of_group = 0;
    for (size_t column = 0; column < reader->columns.n_rows; column++) {
        if (!joins_group(&reader->columns, first_of_group, column))
            first_of_group = column;
        const char *written = epoch_text(reader->epoch, table_keys(&reader->columns, column)[COLUMN_KEY_NAME]);
        AUTO_FREE char *name =
            reader->repeats_events ? text_format("%s#%zu", written, first_of_group + 1) : strdup(written);
        if (!name || write_event(reader->epoch, name, table_values(&reader->columns, column)) < 0)
            return error_no_memory(reader->error);
    }
    return 0;
}

static int write_cell(Reader *reader, size_t cell) {
    const uint32_t *keys = table_keys(&reader->cells, cell);
    const uint32_t *row = table_keys(&reader->rows, keys[CELL_KEY_ROW]);
    uint32_t cpu = (uint32_t)table_values(&reader->places, row[ROW_KEY_PLACE])[PLACE_FIRST_CPU];
    Name event = (Name)table_values(&reader->columns, keys[CELL_KEY_COLUMN])[COLUMN_FULL_NAME];
    Name cgroup = row[ROW_KEY_CGROUP];

    /* perf does not say how long an event waited in vain, but the row's other events do. */
    uint64_t *values = table_values(&reader->cells, cell);
    uint64_t longest_ns = table_values(&reader->rows, keys[CELL_KEY_ROW])[ROW_LONGEST_NS];
    if (values[CELL_MISSED]) {
        values[COUNT_UNSEEN_NS] = MAX(longest_ns - values[COUNT_ENABLED_NS], (uint64_t)1);
        sum_add(&values[COUNT_ENABLED_NS], values[COUNT_UNSEEN_NS]);
    }

    Table *tables = reader->epoch->tables;
    if (cgroup == NAME_EMPTY)
        return table_merge_row(&tables[SECTION_COUNTS_BY_CPU], KEYS(event, cpu), values);
    int r = table_merge_row(&tables[SECTION_COUNTS_BY_CGROUP], KEYS(event, cgroup), values);
    return r < 0 ? r : table_merge_row(&tables[SECTION_COUNT_CELLS], KEYS(event, cgroup, cpu), values);
}

static int write_epoch(Reader *reader) {
    static const Section sections[] = {SECTION_TOPOLOGY, SECTION_EVENTS, SECTION_COUNTS_BY_CPU,
                                       SECTION_COUNTS_BY_CGROUP, SECTION_COUNT_CELLS};
    Epoch *epoch = reader->epoch;
    epoch->header.covered_ns = elapsed_ns(reader);
    epoch->header.span.end_ns = (int64_t)epoch->header.covered_ns;
    int r = write_topology(reader);
    if (r >= 0)
        r = write_events(reader);
    if (r < 0)
        return r;

    r = facts_add(epoch, FACT_PERF_STAT_ROWS, *reader->run.scope ? reader->run.scope : PERF_STAT_EVERYTHING);
    if (r >= 0 && epoch->header.covered_ns < SHORTEST_NS)
        r = facts_add(epoch, FACT_UNTIMED, UNTIMED_UNKNOWN);
    for (size_t cell = 0; cell < reader->cells.n_rows && r >= 0; cell++)
        r = write_cell(reader, cell);
    for (size_t i = 0; i < N_ELEMENTS(sections); i++)
        if (epoch->tables[sections[i]].n_rows > 0)
            epoch->tables[sections[i]].covered_ns = epoch->header.covered_ns;
    return r < 0 ? error_no_memory(reader->error) : 0;
}

int perf_stat_read(const char *text, size_t size, Epoch **ret, Error *error) {
    CLEANUP(reader_clear)
    Reader reader = {epoch_new(), {&place_schema}, {&row_schema}, {&column_schema}, {&cell_schema}, .error = error};
    if (!reader.epoch)
        return error_no_memory(error);

    Slice whole = {text, size};
    if (is_table(whole))
        return error_set(error, EBADMSG, "this is perf stat's table for reading; run perf stat again with -x, or -j");
    int r = read_lines(&reader, whole);
    if (r >= 0 && reader.cells.n_rows == 0 && slice_find(whole, PERF_STAT_JSON_COUNT))
        return error_set(error, EBADMSG, PERF_STAT_JSON_ADVICE);
    if (r >= 0 && reader.cells.n_rows == 0)
        return error_set(error, EBADMSG, "it holds no counts; run perf stat with -x, or -j, and without --metric-only");
    if (r >= 0)
        r = write_epoch(&reader);
    if (r >= 0)
        *ret = TAKE_PTR(reader.epoch);
    return r;
}
