#include "query/overview.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "query/cpu-usage.h"
#include "query/topdown.h"

#define OVERVIEW_SECTIONS (MEASURE_SECTIONS | TOPDOWN_SECTIONS | SECTION_BIT(SECTION_FACTS))
/* Beyond the length of the coarsest stored epoch. */
#define WIDEST_MARGIN_NS NS_PER_HOUR
#define NO_NODE SIZE_MAX

Overview *overview_free(Overview *overview) {
    if (overview) {
        census_clear(&overview->census);
        window_clear(&overview->window);
        free(overview->trends);
        free(overview->cpus);
        free(overview->rows);
        free(overview);
    }
    return NULL;
}

static int read_sum(History *history, Span span, Epoch **ret, Error *error) {
    for (int64_t margin_ns = 0; margin_ns < WIDEST_MARGIN_NS; margin_ns = 2 * margin_ns + NS_PER_SECOND) {
        ReadRequest request = {.span = {span.start_ns - margin_ns, span.end_ns + margin_ns},
                               .sections = OVERVIEW_SECTIONS};
        AUTO_EPOCH Epoch *sum = NULL;
        int r = history_sum(history, &request, &sum, error);
        if (r < 0)
            return r;
        if (sum->header.n_epochs > 0) {
            *ret = TAKE_PTR(sum);
            return 0;
        }
    }
    return error_set(error, ENODATA, "nothing was recorded at that time");
}

/* A stored epoch that is longer than a step fills all the steps that it spans. */
static int add_trend_step(Epoch **step, void *context, Error *error) {
    Overview *overview = context;
    const Table *cgroups = &(*step)->tables[SECTION_CGROUPS];
    const CgroupTree *tree = &overview->census.tree;
    AUTO_FREE double *rates = calloc(tree->n_nodes + 1, sizeof *rates);
    if (!rates)
        return error_no_memory(error);
    for (size_t row = 0; cgroups->covered_ns && row < cgroups->n_rows; row++) {
        const CgroupNode *node = cgroup_tree_find(tree, epoch_text(*step, table_keys(cgroups, row)[0]));
        for (; node; node = node->parent)
            rates[node - tree->nodes] +=
                (double)table_values(cgroups, row)[USAGE_RUN_DELAY_NS] / (double)cgroups->covered_ns;
    }

    Span whole = overview->window.sum->header.span;
    for (int k = 0; cgroups->covered_ns && k < N_TREND_STEPS; k++) {
        int64_t middle_ns = whole.start_ns + span_length(whole) / (N_TREND_STEPS * INT64_C(2)) * (2 * k + 1);
        bool inside = middle_ns >= (*step)->header.span.start_ns && middle_ns < (*step)->header.span.end_ns;
        for (size_t i = 0; inside && i < tree->n_nodes; i++)
            overview->trends[i].steps[k] = rates[i];
    }
    return 0;
}

static int read_trends(Overview *overview, Error *error) {
    size_t n_nodes = overview->census.tree.n_nodes;
    overview->trends = calloc(n_nodes + 1, sizeof *overview->trends);
    if (!overview->trends)
        return error_no_memory(error);
    for (size_t i = 0; i < n_nodes; i++)
        for (size_t k = 0; k < N_TREND_STEPS; k++)
            overview->trends[i].steps[k] = NAN;

    Span span = overview->window.sum->header.span;
    ReadRequest request = {.span = span,
                           .sections = SECTION_BIT(SECTION_CGROUPS),
                           .step_ns = MAX(span_length(span) / N_TREND_STEPS, STEP_FINEST)};
    History *history = overview->window.history;
    return history->read(history, &request, add_trend_step, overview, error);
}

static int take_cpus(Overview *overview) {
    const Table *table = cpu_usage_table(overview->window.sum);
    for (size_t row = 0; row < table->n_rows; row++)
        overview->n_cpus = MAX(overview->n_cpus, (size_t)table_keys(table, row)[0] + 1);
    overview->cpus = calloc(overview->n_cpus + 1, sizeof *overview->cpus);
    if (!overview->cpus)
        return -ENOMEM;

    for (uint32_t cpu = 0; cpu < overview->n_cpus; cpu++) {
        CpuUsage usage = cpu_usage_of(table, table_find(table, KEYS(cpu)));
        double online_ns = usage.online_ns > 0 ? (double)usage.online_ns : NAN;
        overview->cpus[cpu] = (CpuLoad){(double)usage.busy_ns / online_ns, (double)usage.run_delay_ns / online_ns};
    }
    return 0;
}

int overview_read(History *history, Span span, Overview **ret, Error *error) {
    CLEANUP(overview_freep) Overview *overview = calloc(1, sizeof *overview);
    if (!overview)
        return error_no_memory(error);
    overview->window.history = history;
    int r = read_sum(history, span, &overview->window.sum, error);
    if (r >= 0)
        r = census_take(overview->window.sum, &overview->census, error);
    if (r >= 0)
        r = read_trends(overview, error);
    if (r >= 0 && take_cpus(overview) < 0)
        r = error_no_memory(error);
    if (r < 0)
        return r;
    *ret = TAKE_PTR(overview);
    return 0;
}

static double node_value(const Overview *overview, const CgroupNode *node, Measure measure) {
    Figures figures;
    census_node_figures(&overview->census, node, &figures);
    return figures_value(&figures, measure);
}

typedef struct Place {
    size_t node;
    double rank;
    bool shown;
    size_t first_child;
    size_t next_sibling;
} Place;

static int compare_places(const void *a, const void *b) {
    const Place *left = a;
    const Place *right = b;
    int order = COMPARE(right->rank, left->rank);
    return order ? order : COMPARE(left->node, right->node);
}

static void rank_and_filter(const Overview *overview, OverviewOrder order, const char *filter, Place *places) {
    static const Measure measures[] = {MEASURE_RUN_DELAY, MEASURE_CPU_TIME, MEASURE_P99, MEASURE_THROTTLED};
    const CgroupTree *tree = &overview->census.tree;
    for (size_t i = 0; i < tree->n_nodes; i++) {
        const CgroupNode *node = &tree->nodes[i];
        double rank = order == OVERVIEW_BY_NAME ? 0 : node_value(overview, node, measures[order]);
        places[i] = (Place){.node = i, .rank = isnan(rank) ? -1 : rank, .first_child = NO_NODE};
        if (strcasestr(node->path, filter) || strcasestr(node->label, filter))
            for (; node; node = node->parent)
                places[node - tree->nodes].shown = true;
    }
    places[tree->n_nodes] = (Place){.first_child = NO_NODE};
}

static void list_children(Overview *overview, const Place *places, size_t parent) {
    for (size_t child = places[parent].first_child; child != NO_NODE; child = places[child].next_sibling) {
        overview->rows[overview->n_rows++] = &overview->census.tree.nodes[child];
        list_children(overview, places, child);
    }
}

int overview_arrange(Overview *overview, OverviewOrder order, const char *filter, Error *error) {
    const CgroupTree *tree = &overview->census.tree;
    size_t n = tree->n_nodes;
    /* The place after the last node's stands for the parent of those that have none. */
    AUTO_FREE Place *places = calloc(n + 1, sizeof *places);
    AUTO_FREE Place *ranked = calloc(n + 1, sizeof *ranked);
    if (!overview->rows)
        overview->rows = calloc(n + 1, sizeof *overview->rows);
    if (!places || !ranked || !overview->rows)
        return error_no_memory(error);

    rank_and_filter(overview, order, filter, places);
    qsort(memcpy(ranked, places, n * sizeof *places), n, sizeof *ranked, compare_places);
    for (size_t i = n; i-- > 0;)
        if (ranked[i].shown) {
            const CgroupNode *parent = tree->nodes[ranked[i].node].parent;
            Place *above = &places[parent ? (size_t)(parent - tree->nodes) : n];
            places[ranked[i].node].next_sibling = above->first_child;
            above->first_child = ranked[i].node;
        }
    overview->n_rows = 0;
    list_children(overview, places, n);
    return 0;
}

double overview_earlier_value(const Overview *earlier, const CgroupNode *node, Measure measure) {
    const CgroupTree *tree = &earlier->census.tree;
    const CgroupNode *same = cgroup_tree_find(tree, node->path);
    for (size_t i = 0; !same && *node->workload && i < tree->n_nodes; i++)
        if (strcmp(tree->nodes[i].workload, node->workload) == 0)
            same = &tree->nodes[i];
    if (same)
        return node_value(earlier, same, measure);
    return tree->usage_covered_ns ? 0 : NAN;
}
