#include "report/cgroups/cgroup-report.h"

#include "analysis/blame-text.h"
#include "analysis/cgroup-select.h"
#include "model/section-counters.h"
#include "model/section-facts.h"
#include "output/field-cells.h"
#include "output/window-heading.h"

/* In text; JSON and CSV have every event. */
#define EVENT_COLUMN_LIMIT 8

void cgroup_report_clear(CgroupReport *report) {
    frame_clear(&report->frame);
    free(report->rows);
    table_clear(&report->counts);
    table_clear(&report->cells);
    cpuset_clear(&report->cpus);
    *report = (CgroupReport){0};
}

static int check_measured(const Epoch *epoch, bool per_cpu, Error *error) {
    if (cgroups_require(epoch, error) < 0)
        return -ENODATA;
    if (per_cpu && !epoch_measured(epoch, SECTION_CELLS) && facts_unavailable(epoch, "hook"))
        return error_set(error, ENODATA, "there are no figures by cgroup and CPU: %s",
                         facts_unavailable(epoch, "hook"));
    if (per_cpu && epoch->tables[SECTION_CELLS].covered_ns < epoch->tables[SECTION_CGROUPS].covered_ns)
        return error_set(
            error, ENODATA,
            "part of this window keeps totals by cgroup and by CPU, but no longer each cgroup on each CPU; "
            "choose a more recent one, or leave out --per-cpu");
    return 0;
}

static void list_events(CgroupReport *report, const Table *events) {
    for (size_t row = 0; row < events->n_rows && report->n_events < REPORT_EVENT_LIMIT; row++) {
        Name event = table_keys(events, row)[EVENT_KEY_NAME];
        size_t i = 0;
        while (i < report->n_events && report->events[i] != event)
            i++;
        report->events[i] = event;
        report->n_events = MAX(report->n_events, i + 1);
    }
}

static int roll_up_cells(CgroupReport *report) {
    int r = roll_up_table(&report->frame.tree, report->frame.epoch, SECTION_CELLS, &report->cells);
    for (size_t row = 0; r >= 0 && row < report->cells.n_rows; row++)
        r = cpuset_add(&report->cpus, table_keys(&report->cells, row)[CELL_KEY_CPU]);
    return r;
}

int cgroup_report_build(CgroupReport *report, const Window *window, const CgroupReportOptions *options, Error *error) {
    const Epoch *epoch = window->sum;
    const CgroupTree *tree = &report->frame.tree;
    *report = (CgroupReport){window, *options};
    CLEANUP(cgroup_selection_clear) CgroupSelection chosen = {0};
    int r = check_measured(epoch, options->per_cpu, error);
    if (r >= 0 && options->patterns && *options->patterns)
        r = cgroup_select(&chosen, &epoch, 1, options->patterns, error);
    if (r >= 0)
        r = frame_build(&report->frame, epoch, FRAME_SECTIONS, error);
    if (r < 0)
        return r;

    report->pooled = frame_pooled(&report->frame, chosen.named);
    list_events(report, &epoch->tables[SECTION_EVENTS]);
    report->rows = frame_rank(&report->frame, options->order, false);
    if (!report->rows || roll_up_table(tree, epoch, SECTION_COUNTS_BY_CGROUP, &report->counts) < 0 ||
        (options->per_cpu && roll_up_cells(report) < 0))
        return error_no_memory(error);
    for (size_t i = 0; i < tree->n_nodes && report->n_rows < options->limit; i++)
        if (cgroup_set_covers(chosen.named, report->rows[i].node->path))
            report->rows[report->n_rows++] = report->rows[i];
    return 0;
}

/* Where there is a terminal to fit. */
static ColumnFit fit_of(const CgroupReport *report, const Result *table, ColumnFit fit) {
    return !report->options.wide && table->out->style->height > 0 ? fit : FIT_KEPT;
}

static void add_field(const CgroupReport *report, Result *table, const Figures *figures, Field field) {
    const FieldInfo *info = &fields[field];
    bool is_shown = info->shown <= (report->options.wide ? SHOWN_IF_WIDE : SHOWN_IF_IT_FITS) ||
                    field == report->options.order ||
                    (field == FIELD_AT_LIMIT && !epoch_measured(report->frame.epoch, SECTION_BLAME));
    Column column = {info->key, is_shown ? info->title : NULL,
                     .fit = fit_of(report, table, info->shown == SHOWN_IF_IT_FITS ? FIT_OPTIONAL : FIT_KEPT)};
    result_add_field(table, column, figures, field);
    if (field == FIELD_CPU_TIME)
        result_add(table, (Column){NULL, "CPU%"}, cell_real(figures_value(figures, field) / 1e7, 1));
    if (field == FIELD_THROTTLED && figures->of[field].value > 0)
        result_colour(table, table->out->style->bad);
}

/* In text, the wide ones come last. */
static void add_fields(const CgroupReport *report, Result *table, const Figures *figures, bool of_one_cpu) {
    for (int last = 0; last < 2; last++)
        for (Field field = 0; field < N_FIELDS; field++)
            if (last == (table->out->format == OUTPUT_TEXT && fields[field].shown >= SHOWN_IF_WIDE) &&
                (!of_one_cpu || fields[field].section == SECTION_CGROUPS))
                add_field(report, table, figures, field);
}

/* The count of part of a window would pass for the whole's beside the other columns. */
static bool counted_throughout(const Epoch *epoch, Name event) {
    const uint64_t *sound = table_find(&epoch->tables[SECTION_EVENTS], KEYS(event, NAME_EMPTY));
    return sound && epoch_measured(epoch, SECTION_COUNTS_BY_CGROUP) &&
           (double)sound[EVENT_HELD_NS] >= 0.99 * (double)epoch->tables[SECTION_CGROUPS].covered_ns;
}

static void add_counters(const CgroupReport *report, Result *table, uint32_t cgroup) {
    const Epoch *epoch = report->frame.epoch;
    result_open_group(table, "counters");
    for (size_t i = 0; i < report->n_events; i++) {
        const char *event = epoch_text(epoch, report->events[i]);
        const uint64_t *values = table_find(&report->counts, KEYS(report->events[i], cgroup));
        uint64_t count = 0;
        bool measured = values && counted_throughout(epoch, report->events[i]) && count_estimate(values, &count);
        result_add(table, (Column){event, report->options.wide && i < EVENT_COLUMN_LIMIT ? event : NULL},
                   cell_if(measured, cell_count(count)));
    }
    result_close_group(table);
}

static void add_cpu(const CgroupReport *report, Result *table, uint32_t cpu, const uint64_t *usage) {
    Figures figures = {0};
    for (Field field = 0; usage && field < N_FIELDS; field++)
        if (fields[field].section == SECTION_CGROUPS)
            figures.of[field] = (Amount){usage[fields[field].column], report->frame.host.of[field].covered_ns};
    result_add(table, (Column){"cpu", "CPU"}, cell_count(cpu));
    add_fields(report, table, &figures, true);
}

/* The row of a cgroup, or with `usage` of a cgroup on one CPU. With no node, a heading. */
static void add_row(const CgroupReport *report, Result *table, const CgroupNode *node, uint32_t cpu,
                    const uint64_t *usage) {
    const char *path = node ? node->path : "", *label = node ? node->label : "";
    (node ? result_row : result_heading)(table);
    result_add(table, (Column){"path"}, cell_text(path));
    result_add(table, (Column){"label"}, cell_text(label));
    if (report->options.per_cpu && table->out->format != OUTPUT_JSON) {
        add_cpu(report, table, cpu, usage);
    } else {
        Figures figures = frame_figures(&report->frame, (Scope){{&path, 1}});
        add_fields(report, table, &figures, false);
        add_counters(report, table, node ? cgroup_number(&report->frame.tree, node) : 0);
    }
    result_add_cgroup(table, fit_of(report, table, FIT_NAME), path, label);
}

/* JSON has a cgroup's CPUs within its row; the others have a row for each. */
static void add_cgroup(const CgroupReport *report, Result *table, const CgroupNode *node) {
    bool nests = table->out->format == OUTPUT_JSON;
    if (nests || !report->options.per_cpu)
        add_row(report, table, node, 0, NULL);
    Result cpus = {table->out, "cpus"};
    CPUSET_FOREACH(cpu, &report->cpus) {
        const uint64_t *usage = table_find(&report->cells, KEYS(cgroup_number(&report->frame.tree, node), cpu));
        if (usage && nests) {
            result_row(&cpus);
            add_cpu(report, &cpus, cpu, usage);
        } else if (usage) {
            add_row(report, table, node, cpu, usage);
        }
    }
    if (report->options.per_cpu)
        result_end(&cpus);
}

void cgroup_report_write(const CgroupReport *report, Output *out) {
    const Epoch *epoch = report->window->sum;
    uint64_t covered_ns = epoch->tables[SECTION_CGROUPS].covered_ns;
    output_window(out, "window", "Window", report->window);
    if (out->format == OUTPUT_JSON) {
        json_add_u64(&out->json, "covered_ns", covered_ns);
        pooled_add_json(report->pooled, &out->json);
    }
    if (covered_ns < epoch->header.covered_ns / 100 * 99)
        output_text(out, "Cgroups were measured for %s of it.\n", duration_format((int64_t)covered_ns).text);
    if (pooled_any(report->pooled))
        output_text(out, "%s\n", pooled_note(report->pooled).text);
    output_text(out, "\n");

    Result table = {out, "cgroups"};
    add_row(report, &table, NULL, 0, NULL);
    for (size_t i = 0; i < report->n_rows; i++)
        add_cgroup(report, &table, report->rows[i].node);
    result_end(&table);
}
