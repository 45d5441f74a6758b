/* A row's graph has what it called, and for the time in the row itself the path that led there. */
#include "report/profile/profile-write.h"

#include <string.h>

#define LEAST_PERCENT 0.5
#define MARGIN "            "
#define INDENT 11

typedef struct Graph {
    const CallPaths *paths;
    FILE *file;
    double total;
    char margin[sizeof MARGIN + (size_t)INDENT * (STACK_DEPTH_LIMIT + 2)];
} Graph;

static double percent_of(const Graph *graph, const Bundle *bundle) {
    return 100 * bundle->weights.period[CURRENT] / graph->total;
}

static int write_callees(Graph *graph, const Bundle *bundle) {
    CLEANUP(bundles_clear) Bundles callees = {0};
    if (bundle_split(graph->paths, bundle, &callees) < 0)
        return -ENOMEM;
    bundles_sort_heaviest_first(&callees);
    while (callees.n > 0 && percent_of(graph, &callees.items[callees.n - 1]) < LEAST_PERCENT)
        callees.n--;

    char *end = graph->margin + strlen(graph->margin);
    int r = 0;
    for (const Bundle *callee = callees.items; r == 0 && callee && callee < callees.items + callees.n; callee++) {
        bool is_last = callee + 1 == callees.items + callees.n;
        if (callee->n_paths < bundle->n_paths) {
            fprintf(graph->file, "%s|\n%s%c--%.2f%%--%s\n", graph->margin, graph->margin, is_last ? ' ' : '|',
                    percent_of(graph, callee), callee->frame->label);
            snprintf(end, INDENT + 1, "%-*s", INDENT, is_last ? "" : "|");
        } else if (bundle->depth == 0) {
            fprintf(graph->file, "%s|\n%s---%s\n", graph->margin, graph->margin, callee->frame->label);
            snprintf(end, INDENT + 1, "   ");
        } else {
            fprintf(graph->file, "%s%s\n", graph->margin, callee->frame->label);
        }
        r = write_callees(graph, callee);
        *end = '\0';
    }
    return r;
}

int call_graph_write(const Profile *profile, const ProfileTable *table, const CallPaths *paths, const ProfileRow *row,
                     FILE *file) {
    if (profile_percent(table, row, 0) < LEAST_PERCENT)
        return 0;
    const Table *stacks = &profile->epochs[0]->tables[SECTION_STACKS];
    size_t wanted = 1 + (size_t)((const uint32_t *)row->keys - table->grouped.keys) / table->grouped.schema->n_keys;
    AUTO_FREE CallPath *chosen = calloc(paths->paths.n + 1, sizeof *chosen);
    if (!chosen)
        return -ENOMEM;
    size_t n_chosen = 0;
    for (size_t i = 0; i < paths->paths.n; i++) {
        CallPath path = paths->paths.items[i];
        uint32_t frames[STACK_DEPTH_LIMIT];
        size_t n_frames = stack_rows(stacks, path.row, frames);
        while (profile->rows_of_frames[0][path.row] != wanted && n_frames > 0 &&
               profile->rows_of_frames[0][frames[n_frames - 1]] != wanted)
            n_frames--;
        path.first += path.n_steps - n_frames;
        path.n_steps = (uint32_t)n_frames;
        if (n_frames > 0)
            chosen[n_chosen++] = path;
    }
    Bundle all = bundle_of(chosen, n_chosen);
    int r = write_callees(&(Graph){paths, file, (double)table->totals[0].period, MARGIN}, &all);
    fputc('\n', file);
    return r;
}
