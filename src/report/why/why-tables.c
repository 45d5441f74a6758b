#include "report/why/why-tables.h"

#include "output/field-cells.h"

#define N_VICTIMS_SHOWN 4
#define N_CAUSES_SHOWN 5
#define N_ROWS_IN_A_PAGE 8
#define SMALLEST_SHARE_SHOWN 0.01

/* A blank one, and the titles. */
#define N_LINES_ABOVE_ROWS 2

Word why_cpus_format(double cpus) {
    return cpus < 0.005 ? word_format(cpus > 0 ? "<0.01" : "0") : word_format("%.*f", cpus < 10 ? 2 : 1, cpus);
}

static void add_rate(Result *table, const char *title, double rate) {
    result_add(table, (Column){NULL, title, .fit = FIT_OPTIONAL}, cell_real(rate, 0));
    result_reword(table, "%s", field_format(FIELD_RUN_DELAY, rate).text);
}

static void add_victim(Result *table, const Why *why, const Victim *victim) {
    Figures own = why_own_figures(why, victim->node);
    result_row(table);
    result_add(table, (Column){NULL, "WHO WAITED", true, FIT_NAME}, cell_text(cgroup_name(victim->node)));
    result_colour(table, victim->stands_out ? table->out->style->bad : NULL);
    result_add(table, (Column){NULL, "TOTAL"}, cell_duration(victim->causes.run_delay_ns));
    add_rate(table, "RATE", victim->rate);
    add_rate(table, "BEFORE", victim->rate_before);
    result_add_field(table, (Column){NULL, "P50"}, &own, FIELD_P50);
    result_add_field(table, (Column){NULL, "P99"}, &own, FIELD_P99);
    result_add_field(table, (Column){NULL, "LONGEST"}, &own, FIELD_LONGEST);
}

static void add_victims(Result *table, const Why *why, size_t limit) {
    for (size_t i = 0; i < MIN(why->n_victims, limit); i++) {
        const Victim *victim = &why->victims[i];
        if (i > 0 && victim->rank == 0 && victim->rate < SMALLEST_SHARE_SHOWN * why->change.after)
            break;
        add_victim(table, why, victim);
    }
}

static void add_culprit(Result *table, const Why *why, const Culprit *culprit) {
    result_add(table, (Column){"cpus", "CPUS"}, cell_real(culprit ? culprit->cpus : NAN, 2));
    result_reword(table, "%s", culprit ? why_cpus_format(culprit->cpus_during).text : "-");
    uint64_t weight = culprit ? culprit->weight : 0;
    result_add(table, (Column){"weight", "WEIGHT"}, cell_if(weight > 0, cell_count(weight)));
    if (weight == 0)
        result_reword(table, "-");
    double limit = culprit ? culprit->limit_cpus : 0;
    result_add(table, (Column){"limit_cpus", "LIMIT"}, cell_if(limit > 0, cell_real(limit, 2)));
    if (limit > 0)
        result_reword(table, "%s", why_cpus_format(limit).text);
    else if (!culprit || epoch_measured(why_frame(why)->epoch, SECTION_THROTTLING))
        result_reword(table, culprit ? "none" : "-");
}

static void add_cause(Result *table, const Why *why, const char *kind, const Cause *cause) {
    static const char *const meanings[N_CAUSE_KINDS] = {
        [CAUSE_IDLE] = "(no task ran)", [CAUSE_ASLEEP] = "(miscounted sleep)"};
    const Culprit *culprit = why_culprit(why, cause);
    const CgroupNode *node = cgroup_tree_find(why_tree(why), cause->path);
    const char *path = culprit ? culprit->path : cause->path;
    double percent = 100.0 * (double)cause->ns / (double)why->causes.run_delay_ns;
    result_add(table, (Column){"kind", "CAUSE", true}, cell_text(kind));
    result_add(table, (Column){"path", why->request->cgroups.n_paths == 0 ? "OF ALL WAITING" : "WHO", true, FIT_NAME},
               cell_text(cause->path));
    result_reword(table, "%s", cause->group ?: path ? why_name_of(why, path) : meanings[cause->kind] ?: "");
    result_add(table, (Column){"label"},
               cell_text(cause->kind == CAUSE_NEIGHBOUR && cause->workload ? cause->workload
                         : node                                            ? node->label
                                                                           : NULL));
    result_add(table, (Column){NULL, "SHARE"}, cell_percent(percent, 0));
    result_add(table, (Column){"ns", "TIME", .fit = FIT_OPTIONAL}, cell_duration(cause->ns));
    result_add(table, (Column){"percent"}, cell_percent(percent, 0));
    add_culprit(table, why, culprit);
}

/* Those past the limit share a further row. */
static void add_causes(Result *table, const Why *why, size_t limit) {
    const Causes *causes = &why->causes;
    if (why->unblamed || causes->n_items == 0)
        return;
    double smallest_ns = SMALLEST_SHARE_SHOWN * (double)causes->run_delay_ns;
    Cause rest = {CAUSE_UNATTRIBUTED, .ns = causes->run_delay_ns};
    size_t n_shown = 0;
    for (; n_shown < MIN(causes->n_items, limit) && (double)causes->items[n_shown].ns >= smallest_ns; n_shown++) {
        result_row(table);
        add_cause(table, why, cause_kind_names[causes->items[n_shown].kind], &causes->items[n_shown]);
        rest.ns -= MIN(rest.ns, causes->items[n_shown].ns);
    }
    if ((double)rest.ns < smallest_ns)
        return;
    result_row(table);
    add_cause(table, why, word_format("%zu more", causes->n_items - n_shown).text, &rest);
}

static size_t count_lines(const Result *table) {
    return table->n_rows > 0 ? N_LINES_ABOVE_ROWS + table->n_rows : 0;
}

void why_write_tables(const Why *why, size_t n_lines, Output *out) {
    Result victims = {out, .indent = "  "}, causes = {out, .indent = "  "};
    bool is_page = out->format == OUTPUT_HTML;
    size_t limit = is_page ? N_ROWS_IN_A_PAGE : N_CAUSES_SHOWN;
    do {
        result_discard(&victims);
        result_discard(&causes);
        add_victims(&victims, why, is_page ? limit : MIN(limit, (size_t)N_VICTIMS_SHOWN));
        add_causes(&causes, why, limit);
    } while (--limit > 0 && count_lines(&victims) + count_lines(&causes) > n_lines);
    output_text(out, "%s", victims.n_rows > 0 ? "\n" : "");
    result_end(&victims);
    output_text(out, "%s", causes.n_rows > 0 ? "\n" : "");
    result_end(&causes);
}

void why_write_causes(const Why *why, Output *out) {
    Result table = {out};
    result_heading(&table);
    add_cause(&table, why, "", &(Cause){0});
    for (size_t i = 0; i < why->causes.n_items; i++) {
        result_row(&table);
        add_cause(&table, why, cause_kind_names[why->causes.items[i].kind], &why->causes.items[i]);
    }
    result_end(&table);
}
