#include "report/top/overview.h"

#include <math.h>
#include <string.h>

#include "analysis/topdown.h"
#include "base/clock.h"

#define OVERVIEW_SECTIONS (FRAME_SECTIONS | TOPDOWN_SECTIONS | SECTION_BIT(SECTION_FACTS))
/* Beyond the length of the coarsest stored epoch. */
#define WIDEST_MARGIN_NS NS_PER_HOUR

Overview *overview_free(Overview *overview) {
    if (overview) {
        frame_clear(&overview->frame);
        window_clear(&overview->window);
        series_clear(&overview->trends);
        cpuset_clear(&overview->cpus);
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

static int read_trends(Overview *overview, Error *error) {
    const CgroupTree *tree = &overview->frame.tree;
    for (size_t i = 0; i < tree->n_nodes; i++)
        if (series_add_line(&overview->trends, (Scope){cgroup_alone(&tree->nodes[i])}, FIELD_RUN_DELAY) < 0)
            return error_no_memory(error);
    Span span = overview->window.sum->header.span;
    return series_read(&overview->trends, overview->window.history, span,
                       MAX(span_length(span) / N_TREND_STEPS, STEP_FINEST), error);
}

/* A stored epoch that is longer than a part fills all the parts that it spans. */
double overview_trend(const Overview *overview, const CgroupNode *node, int part) {
    const Series *trends = &overview->trends;
    Span whole = overview->window.sum->header.span;
    int64_t middle_ns = whole.start_ns + span_length(whole) / (N_TREND_STEPS * INT64_C(2)) * (2 * part + 1);
    for (size_t step = 0; step < trends->n_steps; step++)
        if (span_overlap(trends->steps[step].span, (Span){middle_ns, middle_ns + 1}) > 0)
            return field_value(FIELD_RUN_DELAY,
                               series_amount(trends, cgroup_number(&overview->frame.tree, node), step)) /
                   NS_PER_SECOND;
    return NAN;
}

int overview_read(History *history, Span span, Overview **ret, Error *error) {
    CLEANUP(overview_freep) Overview *overview = calloc(1, sizeof *overview);
    if (!overview)
        return error_no_memory(error);
    overview->window.history = history;
    int r = read_sum(history, span, &overview->window.sum, error);
    if (r >= 0)
        r = frame_build(&overview->frame, overview->window.sum, FRAME_SECTIONS, error);
    if (r >= 0)
        r = read_trends(overview, error);
    if (r >= 0 && frame_add_cpus(&overview->frame, &overview->cpus) < 0)
        r = error_no_memory(error);
    if (r < 0)
        return r;
    *ret = TAKE_PTR(overview);
    return 0;
}

/* By cgroup_number(). */
typedef struct Place {
    bool shown;
    const CgroupNode *first_child;
    const CgroupNode *next_sibling;
} Place;

static void list_siblings(Overview *overview, const Place *places, const CgroupNode *node) {
    for (const Place *place; node; node = place->next_sibling) {
        place = &places[cgroup_number(&overview->frame.tree, node)];
        overview->rows[overview->n_rows++] = node;
        list_siblings(overview, places, place->first_child);
    }
}

int overview_arrange(Overview *overview, Field order, const char *filter, Error *error) {
    const CgroupTree *tree = &overview->frame.tree;
    AUTO_FREE Place *places = calloc(tree->n_nodes + 1, sizeof *places);
    AUTO_FREE RankedCgroup *ranked = frame_rank(&overview->frame, order, false);
    if (!overview->rows)
        overview->rows = calloc(tree->n_nodes + 1, sizeof *overview->rows);
    if (!places || !ranked || !overview->rows)
        return error_no_memory(error);

    for (const CgroupNode *match = tree->nodes; match < tree->nodes + tree->n_nodes; match++)
        if (strcasestr(match->path, filter) || strcasestr(match->label, filter))
            for (const CgroupNode *node = match; node; node = node->parent)
                places[cgroup_number(tree, node)].shown = true;
    const CgroupNode *first = NULL;
    for (size_t i = tree->n_nodes; i-- > 0;) {
        const CgroupNode *node = ranked[i].node;
        const CgroupNode **siblings = node->parent ? &places[cgroup_number(tree, node->parent)].first_child : &first;
        if (places[cgroup_number(tree, node)].shown) {
            places[cgroup_number(tree, node)].next_sibling = *siblings;
            *siblings = node;
        }
    }
    overview->n_rows = 0;
    list_siblings(overview, places, first);
    return 0;
}
