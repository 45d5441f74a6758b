#include "query/cgroup-report.h"

#include <string.h>

#include "base/array.h"
#include "model/section-counters.h"
#include "model/section-facts.h"
#include "query/cgroup-select.h"

/* More than any PMU is asked for; a file with more is not worth a table of them. */
#define EVENT_LIMIT 128

void cgroup_report_clear(CgroupReport *report) {
    cgroup_tree_clear(&report->tree);
    free(report->rows);
    free(report->events);
    free(report->counts);
    free(report->cells);
    *report = (CgroupReport){0};
}

const char *cgroups_unmeasured_reason(const Epoch *epoch) {
    const char *reason = facts_unavailable(epoch, "hook");
    if (!reason)
        reason = facts_unavailable(epoch, "cgroups");
    return reason ? reason : "this source of data has none";
}

static const CgroupNode *node_of(const CgroupReport *report, const Epoch *epoch, Name path) {
    return cgroup_tree_find_or_other(&report->tree, epoch_text(epoch, path));
}

static size_t node_number(const CgroupReport *report, const CgroupNode *node) {
    return (size_t)(node - report->tree.nodes);
}

static size_t event_number(const CgroupReport *report, const char *event) {
    size_t i = 0;
    while (i < report->n_events && report->events[i] != event)
        i++;
    return i;
}

/* The count of part of a window would pass for the whole's beside the other columns. */
static bool counted_throughout(const Epoch *epoch, const char *event) {
    Name name;
    const uint64_t *sound = names_find(&epoch->names, event, &name)
                                ? table_find(&epoch->tables[SECTION_EVENTS], KEYS(name, NAME_EMPTY))
                                : NULL;
    return sound && epoch_measured(epoch, SECTION_COUNTS_BY_CGROUP) &&
           (double)sound[EVENT_HELD_NS] >= 0.99 * (double)epoch->tables[SECTION_CGROUPS].covered_ns;
}

static int add_counts(CgroupReport *report, const Epoch *epoch) {
    const Table *events = &epoch->tables[SECTION_EVENTS];
    report->events = calloc(EVENT_LIMIT, sizeof *report->events);
    if (!report->events)
        return -ENOMEM;
    for (size_t row = 0; row < events->n_rows && report->n_events < EVENT_LIMIT; row++) {
        const char *event = epoch_text(epoch, table_keys(events, row)[EVENT_KEY_NAME]);
        if (event_number(report, event) == report->n_events)
            report->events[report->n_events++] = event;
    }

    size_t n_events = report->n_events;
    size_t n_counts = report->tree.n_nodes * n_events;
    AUTO_FREE uint64_t(*sums)[N_COUNT_VALUES] = calloc(n_counts + 1, sizeof *sums);
    report->counts = calloc(n_counts + 1, sizeof *report->counts);
    if (!sums || !report->counts)
        return -ENOMEM;

    const Table *counts = &epoch->tables[SECTION_COUNTS_BY_CGROUP];
    for (size_t row = 0; row < counts->n_rows; row++) {
        const uint32_t *keys = table_keys(counts, row);
        size_t event = event_number(report, epoch_text(epoch, keys[COUNT_KEY_EVENT]));
        const CgroupNode *node = event < n_events ? node_of(report, epoch, keys[COUNT_KEY_CGROUP]) : NULL;
        for (; node; node = node->parent)
            values_merge(counts->schema, sums[node_number(report, node) * n_events + event], table_values(counts, row));
    }
    for (size_t event = 0; event < n_events; event++) {
        bool sound = counted_throughout(epoch, report->events[event]);
        for (size_t i = event; i < n_counts; i += n_events)
            report->counts[i].measured = sound && count_estimate(sums[i], &report->counts[i].scaled);
    }
    return 0;
}

static int compare_cell_keys(const void *a, const void *b, void *context) {
    const uint32_t *left = table_keys(context, *(const size_t *)a);
    const uint32_t *right = table_keys(context, *(const size_t *)b);
    return left[0] != right[0] ? COMPARE(left[0], right[0]) : COMPARE(left[1], right[1]);
}

/* Call it while the rows are still one for each node, in the tree's order. */
static int add_cpus(CgroupReport *report, const Epoch *epoch) {
    const Table *cells = &epoch->tables[SECTION_CELLS];
    CLEANUP(table_clear) Table by_node = {.schema = cells->schema};
    for (size_t row = 0; row < cells->n_rows; row++) {
        const uint32_t *keys = table_keys(cells, row);
        for (const CgroupNode *node = node_of(report, epoch, keys[CELL_KEY_CGROUP]); node; node = node->parent)
            if (table_merge_row(&by_node, KEYS((uint32_t)node_number(report, node), keys[CELL_KEY_CPU]),
                                table_values(cells, row)) < 0)
                return -ENOMEM;
    }

    AUTO_FREE size_t *order = calloc(by_node.n_rows + 1, sizeof *order);
    report->cells = calloc(by_node.n_rows + 1, sizeof *report->cells);
    if (!order || !report->cells)
        return -ENOMEM;
    for (size_t i = 0; i < by_node.n_rows; i++)
        order[i] = i;
    qsort_r(order, by_node.n_rows, sizeof *order, compare_cell_keys, &by_node);

    for (size_t i = 0; i < by_node.n_rows; i++) {
        const uint32_t *keys = table_keys(&by_node, order[i]);
        report->cells[i].cpu = keys[CELL_KEY_CPU];
        memcpy(report->cells[i].usage, table_values(&by_node, order[i]), sizeof report->cells[i].usage);
        CgroupRow *row = &report->rows[keys[CELL_KEY_CGROUP]];
        if (row->n_cpus++ == 0)
            row->cpus = &report->cells[i];
    }
    return 0;
}

static uint64_t rank_of(const CgroupNode *node, CgroupOrder order) {
    uint64_t p99_ns = 0;
    switch (order) {
    case CGROUPS_BY_DELAY:
        return node->usage[USAGE_RUN_DELAY_NS];
    case CGROUPS_BY_CPU:
        return node->usage[USAGE_CPU_TIME_NS];
    case CGROUPS_BY_P99:
        waits_percentile(node->waits, 0.99, &p99_ns);
        return p99_ns;
    case CGROUPS_BY_THROTTLING:
        return node->throttling[THROTTLING_THROTTLED_NS];
    default:
        return 0;
    }
}

static int compare_rows(const void *a, const void *b) {
    const CgroupRow *left = a;
    const CgroupRow *right = b;
    return left->rank != right->rank ? COMPARE(right->rank, left->rank) : COMPARE(left->node, right->node);
}

static int check_measured(const Epoch *epoch, bool per_cpu, Error *error) {
    if (!epoch_measured(epoch, SECTION_CGROUPS))
        return error_set(error, ENODATA, "there are no figures by cgroup: %s", cgroups_unmeasured_reason(epoch));
    if (per_cpu && epoch->tables[SECTION_CELLS].covered_ns < epoch->tables[SECTION_CGROUPS].covered_ns)
        return error_set(
            error, ENODATA,
            "part of this window keeps totals by cgroup and by CPU, but no longer each cgroup on each CPU; "
            "choose a more recent one, or leave out --per-cpu");
    return 0;
}

int cgroup_report_build(const Epoch *epoch, const CgroupReportOptions *options, CgroupReport *report, Error *error) {
    bool choosing = options->patterns && options->patterns[0];
    CLEANUP(cgroup_selection_clear) CgroupSelection chosen = {0};
    int r = check_measured(epoch, options->per_cpu, error);
    if (r >= 0 && choosing)
        r = cgroup_select(&chosen, epoch, NULL, options->patterns, error);
    if (r >= 0)
        r = cgroup_tree_build(epoch, &report->tree, error);
    if (r < 0)
        return r;

    report->per_cpu = options->per_cpu;
    report->rows = calloc(report->tree.n_nodes + 1, sizeof *report->rows);
    if (!report->rows || add_counts(report, epoch) < 0 || (options->per_cpu && add_cpus(report, epoch) < 0))
        return error_no_memory(error);

    for (size_t i = 0; i < report->tree.n_nodes; i++) {
        CgroupRow row = report->rows[i];
        row.node = &report->tree.nodes[i];
        row.rank = rank_of(row.node, options->order);
        row.counts = report->counts + i * report->n_events;
        if (!choosing || cgroup_selection_covers(&chosen, row.node->path))
            report->rows[report->n_rows++] = row;
    }
    ARRAY_SORT(report->rows, report->n_rows, compare_rows);
    return 0;
}
