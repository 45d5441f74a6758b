#include "render/cgroup-report.h"

#include <inttypes.h>
#include <string.h>

#include "render/cgroup-figures.h"
#include "render/csv.h"

/* Leaves room in a grid for the other columns; JSON and CSV have every event. */
#define EVENT_COLUMN_LIMIT 8

static void add_usage_cells(Grid *grid, const uint64_t *usage, uint64_t covered_ns) {
    grid_add(grid, "%s", amount_format(usage[USAGE_CPU_TIME_NS]).text);
    grid_add(grid, "%.1f", 100 * (double)usage[USAGE_CPU_TIME_NS] / (double)covered_ns);
    grid_add(grid, "%s", amount_format(usage[USAGE_RUN_DELAY_NS]).text);
    grid_add(grid, "%" PRIu64, usage[USAGE_PCOUNT]);
}

static void add_wide_cells(Grid *grid, const uint64_t *usage) {
    for (size_t value = USAGE_SWITCHES; value <= USAGE_MAJOR_FAULTS; value++)
        grid_add(grid, "%" PRIu64, usage[value]);
}

static bool throttling_known(const CgroupReport *report, const CgroupNode *node) {
    return report->tree.throttling_covered_ns > 0 && node->path[0] == '/' && throttling_was_read(node->throttling);
}

/* Where the cell may be cut, a container's path would crowd out its name. */
static void add_name_cell(Grid *grid, const CgroupNode *node) {
    if (grid->columns[grid->n_columns - 1].fit == GRID_NAME && cgroup_label_adds_to_path(node->path, node->label))
        grid_add(grid, "%s", node->label);
    else
        grid_add_cgroup(grid, node->path, node->label);
}

static void add_row(Grid *grid, const CgroupReport *report, const CgroupRow *row, bool wide, const Style *style) {
    const CgroupNode *node = row->node;
    add_usage_cells(grid, node->usage, report->tree.usage_covered_ns);
    static const double shares[] = {0.5, 0.99, 1};
    for (size_t i = 0; i < N_ELEMENTS(shares); i++)
        grid_add(grid, "%s",
                 report->tree.waits_covered_ns ? time_cell(waits_figure(node->waits, shares[i])).text : "n/a");

    uint64_t throttled_ns = node->throttling[THROTTLING_THROTTLED_NS];
    grid_add(grid, "%s", throttling_known(report, node) ? amount_format(throttled_ns).text : "n/a");
    if (throttled_ns > 0)
        grid_colour(grid, style->bad);

    if (wide)
        add_wide_cells(grid, node->usage);
    for (size_t i = 0; wide && i < MIN(report->n_events, EVENT_COLUMN_LIMIT); i++)
        grid_add(grid, "%s", row->counts[i].measured ? word_format("%" PRIu64, row->counts[i].scaled).text : "n/a");
    add_name_cell(grid, node);
}

static void add_cpu_rows(Grid *grid, const CgroupReport *report, const CgroupRow *row, bool wide) {
    for (const CgroupOnCpu *on = row->cpus; on && on < row->cpus + row->n_cpus; on++) {
        grid_add(grid, "%" PRIu32, on->cpu);
        add_usage_cells(grid, on->usage, report->tree.usage_covered_ns);
        if (wide)
            add_wide_cells(grid, on->usage);
        add_name_cell(grid, row->node);
    }
}

static size_t add_titles(GridColumn *columns, size_t n, const char *const *titles, size_t n_titles) {
    for (size_t i = 0; i < n_titles; i++)
        columns[n++] = (GridColumn){.title = titles[i]};
    return n;
}

static void fit_to_terminal(GridColumn *columns, size_t n) {
    static const char *const optional[] = {"TIMESLICES", "WAIT_P50", "WAIT_MAX"};
    for (size_t i = 0; i < n; i++)
        for (size_t k = 0; k < N_ELEMENTS(optional); k++)
            if (strcmp(columns[i].title, optional[k]) == 0)
                columns[i].fit = GRID_OPTIONAL;
    columns[n - 1].fit = GRID_NAME;
}

int cgroup_report_print(const CgroupReport *report, bool wide, const Style *style, FILE *out, Error *error) {
    static const char *const cpu_title[] = {"CPU"};
    static const char *const usage_titles[] = {"CPU_TIME", "CPU%", "RUN_DELAY", "TIMESLICES"};
    static const char *const wait_titles[] = {"WAIT_P50", "WAIT_P99", "WAIT_MAX", "THROTTLED"};
    static const char *const wide_titles[] = {"SWITCHES", "MIGRATIONS", "MINOR_FAULTS", "MAJOR_FAULTS"};
    bool per_cpu = report->per_cpu;
    GridColumn columns[GRID_COLUMN_LIMIT];
    size_t n = add_titles(columns, 0, cpu_title, per_cpu);
    n = add_titles(columns, n, usage_titles, N_ELEMENTS(usage_titles));
    n = add_titles(columns, n, wait_titles, per_cpu ? 0 : N_ELEMENTS(wait_titles));
    n = add_titles(columns, n, wide_titles, wide ? N_ELEMENTS(wide_titles) : 0);
    n = add_titles(columns, n, report->events, wide && !per_cpu ? MIN(report->n_events, EVENT_COLUMN_LIMIT) : 0);
    columns[n++] = (GridColumn){"CGROUP", .left_aligned = true};
    if (!wide && style->height > 0)
        fit_to_terminal(columns, n);

    CLEANUP(grid_clear) Grid grid = {.columns = columns, .n_columns = n};
    for (size_t i = 0; i < report->n_rows; i++)
        if (per_cpu)
            add_cpu_rows(&grid, report, &report->rows[i], wide);
        else
            add_row(&grid, report, &report->rows[i], wide, style);
    return grid_print(&grid, style, out, error);
}

static void row_add_json(const CgroupReport *report, const CgroupRow *row, JsonWriter *json) {
    const CgroupNode *node = row->node;
    json_add_string(json, "path", node->path);
    json_add_string(json, "label", *node->label ? node->label : NULL);
    usage_add_json(node->usage, json);
    waits_add_json(node->waits, json);
    for (size_t i = 0; i < N_THROTTLING_FIGURES; i++)
        json_add_measured(json, throttling_schema.values[i].name, throttling_known(report, node), node->throttling[i]);

    json_open_object(json, "counters");
    for (size_t i = 0; i < report->n_events; i++)
        json_add_measured(json, report->events[i], row->counts[i].measured, row->counts[i].scaled);
    json_close(json);
    if (!report->per_cpu)
        return;

    json_open_array(json, "cpus");
    for (size_t i = 0; i < row->n_cpus; i++) {
        json_open_object(json, NULL);
        json_add_u64(json, "cpu", row->cpus[i].cpu);
        usage_add_json(row->cpus[i].usage, json);
        json_close(json);
    }
    json_close(json);
}

void cgroup_report_add_json(const CgroupReport *report, JsonWriter *json) {
    json_add_u64(json, "covered_ns", report->tree.usage_covered_ns);
    json_open_array(json, "cgroups");
    for (size_t i = 0; i < report->n_rows; i++) {
        json_open_object(json, NULL);
        row_add_json(report, &report->rows[i], json);
        json_close_row(json);
    }
    json_close(json);
}

static void print_csv_heading(const CgroupReport *report, Csv *csv) {
    csv_text(csv, "path");
    csv_text(csv, "label");
    if (report->per_cpu)
        csv_text(csv, "cpu");
    for (size_t i = 0; i < N_USAGE_VALUES; i++)
        csv_text(csv, cgroups_schema.values[i].name);
    if (!report->per_cpu) {
        fputs(",wait_p50_ns,wait_p99_ns,wait_max_ns", csv->out);
        for (size_t i = 0; i < N_THROTTLING_FIGURES; i++)
            csv_text(csv, throttling_schema.values[i].name);
        for (size_t i = 0; i < report->n_events; i++)
            csv_text(csv, report->events[i]);
    }
    csv_end_row(csv);
}

static void begin_csv_row(Csv *csv, const CgroupNode *node, const CgroupOnCpu *on) {
    csv_text(csv, node->path);
    csv_text(csv, node->label);
    if (on)
        csv_u64(csv, on->cpu);
    for (size_t i = 0; i < N_USAGE_VALUES; i++)
        csv_u64(csv, on ? on->usage[i] : node->usage[i]);
}

static void print_csv_row(const CgroupReport *report, const CgroupRow *row, Csv *csv) {
    begin_csv_row(csv, row->node, NULL);
    csv_double(csv, waits_figure(row->node->waits, 0.5));
    csv_double(csv, waits_figure(row->node->waits, 0.99));
    csv_double(csv, waits_figure(row->node->waits, 1));
    for (size_t i = 0; i < N_THROTTLING_FIGURES; i++)
        csv_measured(csv, throttling_known(report, row->node), row->node->throttling[i]);
    for (size_t i = 0; i < report->n_events; i++)
        csv_measured(csv, row->counts[i].measured, row->counts[i].scaled);
    csv_end_row(csv);
}

void cgroup_report_print_csv(const CgroupReport *report, FILE *out) {
    Csv csv = {.out = out};
    print_csv_heading(report, &csv);
    for (size_t i = 0; i < report->n_rows; i++) {
        const CgroupRow *row = &report->rows[i];
        if (!report->per_cpu)
            print_csv_row(report, row, &csv);
        for (size_t k = 0; k < row->n_cpus; k++) {
            begin_csv_row(&csv, row->node, &row->cpus[k]);
            csv_end_row(&csv);
        }
    }
}
