#include "render/why-tables.h"

#include <inttypes.h>

#include "render/grid.h"

#define N_VICTIMS_SHOWN 4
#define N_CAUSES_SHOWN 5
#define SMALLEST_SHARE_SHOWN 0.01
/* A blank one, and the titles. */
#define N_LINES_ABOVE_ROWS 2

Word why_cpus_format(double cpus) {
    return cpus < 0.005 ? word_format(cpus > 0 ? "<0.01" : "0") : word_format("%.*f", cpus < 10 ? 2 : 1, cpus);
}

static void add_victim(Grid *grid, const Why *why, const Victim *victim, const Style *style) {
    grid_add(grid, "%s", why_name_of(why, victim->node->path));
    grid_colour(grid, victim->stands_out ? style->bad : NULL);
    grid_add(grid, "%s", amount_format(victim->causes.run_delay_ns).text);
    grid_add(grid, "%s", measure_format(MEASURE_RUN_DELAY, victim->rate).text);
    grid_add(grid, "%s", measure_format(MEASURE_RUN_DELAY, victim->rate_before).text);
    static const double shares[] = {0.5, 0.99, 1};
    for (size_t i = 0; i < N_ELEMENTS(shares); i++) {
        uint64_t ns;
        grid_add(grid, "%s",
                 victim->waits && waits_percentile(victim->waits, shares[i], &ns) ? amount_format(ns).text : "n/a");
    }
}

static void add_victims(Grid *grid, const Why *why, size_t limit, const Style *style) {
    for (size_t i = 0; i < MIN(why->n_victims, limit); i++) {
        const Victim *victim = &why->victims[i];
        if (i > 0 && victim->rank == 0 && victim->rate < SMALLEST_SHARE_SHOWN * why->change.after)
            break;
        add_victim(grid, why, victim, style);
    }
}

static void add_share(Grid *grid, const Why *why, uint64_t ns) {
    grid_add(grid, "%.0f%%", 100.0 * (double)ns / (double)why->causes.run_delay_ns);
    grid_add(grid, "%s", amount_format(ns).text);
}

static Word limit_format(const Why *why, const Culprit *culprit) {
    if (culprit->limit_cpus > 0)
        return why_cpus_format(culprit->limit_cpus);
    return word_format("%s", why_tree(why)->throttling_covered_ns > 0 ? "none" : "n/a");
}

static void add_cause(Grid *grid, const Why *why, const Cause *cause) {
    static const char *const meanings[N_CAUSE_KINDS] = {
        [CAUSE_IDLE] = "(wake-up latency)", [CAUSE_ASLEEP] = "(miscounted sleep)"};
    const Culprit *culprit = why_culprit(why, cause);
    const char *path = culprit ? culprit->path : cause->path;
    const char *who = path ? why_name_of(why, path) : meanings[cause->kind];
    grid_add(grid, "%s", cause_kind_names[cause->kind]);
    grid_add(grid, "%s", who ? who : "");
    add_share(grid, why, cause->ns);
    grid_add(grid, "%s", culprit ? why_cpus_format(culprit->cpus).text : "-");
    grid_add(grid, "%s", culprit && culprit->weight ? word_format("%" PRIu64, culprit->weight).text : "-");
    grid_add(grid, "%s", culprit ? limit_format(why, culprit).text : "-");
}

/* Those past the limit share a further row. */
static void add_causes(Grid *grid, const Why *why, size_t limit) {
    const Causes *causes = &why->causes;
    if (why->unblamed || causes->n_items == 0)
        return;
    double smallest_ns = SMALLEST_SHARE_SHOWN * (double)causes->run_delay_ns;
    uint64_t rest_ns = causes->run_delay_ns;
    size_t n_shown = 0;
    for (; n_shown < MIN(causes->n_items, limit) && (double)causes->items[n_shown].ns >= smallest_ns; n_shown++) {
        add_cause(grid, why, &causes->items[n_shown]);
        rest_ns -= MIN(rest_ns, causes->items[n_shown].ns);
    }
    if ((double)rest_ns < smallest_ns)
        return;
    grid_add(grid, "%zu more", causes->n_items - n_shown);
    grid_add(grid, "%s", "");
    add_share(grid, why, rest_ns);
    while (grid->n_cells % grid->n_columns != 0 && !grid->failed)
        grid_add(grid, "-");
}

static size_t count_lines(const Grid *grid) {
    return grid->n_cells > 0 ? N_LINES_ABOVE_ROWS + grid->n_cells / grid->n_columns : 0;
}

static int print_table(const Grid *grid, const Style *style, FILE *out, Error *error) {
    if (grid->n_cells == 0 && !grid->failed)
        return 0;
    fputc('\n', out);
    return grid_print(grid, style, out, error);
}

int why_print_tables(const Why *why, size_t n_lines, const Style *style, FILE *out, Error *error) {
    static const GridColumn victim_columns[] = {
        {"WHO WAITED", true, GRID_NAME},
        {"TOTAL"},
        {"RATE", .fit = GRID_OPTIONAL},
        {"BEFORE", .fit = GRID_OPTIONAL},
        {"P50"},
        {"P99"},
        {"LONGEST"},
    };
    const GridColumn cause_columns[] = {
        {"CAUSE", true}, {why->request->n_paths == 0 ? "OF ALL WAITING" : "WHO", true, GRID_NAME},
        {"SHARE"},       {"TIME", .fit = GRID_OPTIONAL},
        {"CPUS"},        {"WEIGHT"},
        {"LIMIT"},
    };
    for (size_t limit = N_CAUSES_SHOWN;; limit--) {
        CLEANUP(grid_clear) Grid victims = {victim_columns, N_ELEMENTS(victim_columns), .indent = "  "};
        CLEANUP(grid_clear) Grid causes = {cause_columns, N_ELEMENTS(cause_columns), .indent = "  "};
        add_victims(&victims, why, MIN(limit, (size_t)N_VICTIMS_SHOWN), style);
        add_causes(&causes, why, limit);
        if (limit > 1 && count_lines(&victims) + count_lines(&causes) > n_lines)
            continue;
        int r = print_table(&victims, style, out, error);
        return r < 0 ? r : print_table(&causes, style, out, error);
    }
}
