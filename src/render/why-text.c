/* The answer comes first, then the evidence, then what to try; all of it on one screen. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "query/wall-time.h"
#include "render/grid.h"
#include "render/prose.h"
#include "render/why.h"
#include "render/window-heading.h"

#define N_VICTIMS_SHOWN 4
#define N_CAUSES_SHOWN 5
#define SMALLEST_SHARE_SHOWN 0.01
#define NAME_WIDTH 44
/* Of the host's CPU time. */
#define NOTABLE_STEAL_SHARE 0.1

static const char *name_of(const Why *why, const char *path) {
    return tree_name_of(why_tree(why), path);
}

/* The end of a name tells most. */
static void add_name_cell(Grid *grid, const char *prefix, const char *name) {
    const char *tail = name + strlen(name) - MIN(strlen(name), (size_t)4 * NAME_WIDTH);
    while (((unsigned char)*tail & 0xC0) == 0x80 || text_width(tail) > NAME_WIDTH - (tail > name ? 3 : 0))
        tail++;
    grid_add(grid, "%s%s%s", prefix, tail > name ? "..." : "", tail);
}

static Word rate_format(double rate) {
    return measure_format(MEASURE_RUN_DELAY, rate);
}

static Word cpus_format(double cpus) {
    return cpus < 0.005 ? word_format(cpus > 0 ? "<0.01" : "0") : word_format("%.*f", cpus < 10 ? 2 : 1, cpus);
}

static Word moment_format(const Why *why, Moment moment) {
    if (moment.wall_ns == 0)
        return word_format("epoch %" PRIu64, moment.epoch);
    bool recent = why->request->window->sum->header.wall_end_ns - moment.wall_ns < 12 * NS_PER_HOUR;
    return recent ? wall_time_format_as(moment.wall_ns, "%H:%M:%S") : wall_time_format(moment.wall_ns);
}

static void say_subject(Prose *prose, const Why *why) {
    const WhyRequest *request = why->request;
    if (request->n_paths == 1)
        prose_add(prose, "%s", strcmp(request->paths[0], "/") == 0 ? "All cgroups" : name_of(why, request->paths[0]));
    else if (request->n_paths > 1)
        prose_add(prose, "The %zu cgroups", request->n_paths);
    else
        prose_add(prose, "Tasks on this host");
}

static void say_waiting(Prose *prose, const Why *why, const Causes *causes) {
    uint64_t waited_ns = causes->run_delay_ns - causes->by_kind[CAUSE_ASLEEP];
    prose_add(prose, " waited %s for a CPU", amount_format(waited_ns).text);
    const Cause *main_cause = why->unblamed ? NULL : causes_main(causes);
    for (const Cause *cause = main_cause; cause && cause < causes->items + MIN(causes->n_items, (size_t)2); cause++) {
        double share = (double)cause->ns / (double)waited_ns;
        if (cause != main_cause && (share < 0.2 || cause->kind == CAUSE_ASLEEP))
            break;
        prose_add(prose, cause == main_cause ? ": %.0f%% of that " : ", and %.0f%% ", 100 * share);
        prose->failed |= cause_describe(cause, why_tree(why), &prose->text) < 0;
    }
    prose_add(prose, ".\n");
}

static void say_answer(Prose *prose, const Why *why) {
    if (!why->measured) {
        prose_add(prose, "Run delay was not measured: %s.\n", why->unblamed ? why->unblamed : "no source ran");
        return;
    }
    if (why->quiet) {
        prose_add(prose, "Nothing was waiting for a CPU to speak of.\n");
        return;
    }
    if (why->starving.path)
        prose_add(prose, "A task of %s was starved: it had waited %s and still not run%s%s.\n",
                  name_of(why, why->starving.path), amount_format(why->starving.ns).text,
                  *why->starving.holder ? ", while its CPU was held by " : "",
                  *why->starving.holder ? name_of(why, why->starving.holder) : "");
    const Causes *causes = why_leading_causes(why);
    if (causes == &why->causes)
        say_subject(prose, why);
    else
        prose_add(prose, "%s", name_of(why, why->victims[0].node->path));
    say_waiting(prose, why, causes);
}

static void say_quiet(Prose *prose, const Why *why) {
    say_subject(prose, why);
    prose_add(prose, " waited %s in all", amount_format(why->figures.amounts[MEASURE_RUN_DELAY]).text);
    if (why->figures.waits[WAITS_LONGEST_NS] > 0)
        prose_add(prose, ", at most %s at a time,", amount_format(why->figures.waits[WAITS_LONGEST_NS]).text);
    prose_add(prose, " and ran for %s. If something was slow, look at I/O, locks, memory or the code itself.\n",
              amount_format(why->figures.amounts[MEASURE_CPU_TIME]).text);
    if (why->causes.by_kind[CAUSE_ASLEEP] > why->figures.amounts[MEASURE_RUN_DELAY])
        prose_add(prose, "Another %s that the kernel counts as run delay was sleep.\n",
                  amount_format(why->causes.by_kind[CAUSE_ASLEEP]).text);
}

static void say_when(Prose *prose, const Why *why) {
    const Onset *onset = &why->onset;
    const char *whose = why->request->n_paths == 0 ? "the host's run delay" : "run delay";
    const EpochHeader *header = &why->request->window->sum->header;
    Moment end = {header->last, header->wall_start_ns ? header->wall_end_ns : 0};
    if (onset->found) {
        prose_add(prose, "It began at %s, when %s rose from %s to %s, and %s%s.", moment_format(why, onset->began).text,
                  whose, rate_format(onset->calm_rate).text, rate_format(onset->surge_rate).text,
                  onset->over ? "ended at " : "was still going on at ",
                  moment_format(why, onset->over ? onset->ended : end).text);
        if (onset->mark)
            prose_add(prose, " The mark \"%s\" came %s before.", onset->mark,
                      onset->mark_lead_ns < NS_PER_SECOND ? "just" : duration_format(onset->mark_lead_ns).text);
        prose_add(prose, "\n");
    } else if (why->change_stands_out)
        prose_add(prose, "Against the time before, %s %s from %s to %s.\n", whose,
                  why->change.after > why->change.before ? "rose" : "fell", rate_format(why->change.before).text,
                  rate_format(why->change.after).text);
    else if (!isnan(why->change.before))
        prose_add(prose, "No beginning stands out: %s is %s, and was %s in the %s before.\n", whose,
                  rate_format(why->change.after).text, rate_format(why->change.before).text,
                  duration_format((int64_t)why->baseline->sum->header.covered_ns).text);
    const Cause *largest = causes_main(why_leading_causes(why));
    if (why->share_of_rise > 0 && largest &&
        (why->lead->kind != largest->kind || why_culprit(why, why->lead) != why_culprit(why, largest))) {
        prose_add(prose, "What is new: %.0f%% of the added waiting was ", 100 * why->share_of_rise);
        prose->failed |= cause_describe(why->lead, why_tree(why), &prose->text) < 0;
        prose_add(prose, ".\n");
    }
    if (why->unblamed)
        prose_add(prose, "The causes are not known: %s.\n", why->unblamed);
}

static void add_wait_cells(Grid *grid, const uint64_t *waits) {
    static const double shares[] = {0.5, 0.99, 1};
    for (size_t i = 0; i < N_ELEMENTS(shares); i++) {
        uint64_t ns;
        grid_add(grid, "%s", waits && waits_percentile(waits, shares[i], &ns) ? amount_format(ns).text : "n/a");
    }
}

static int print_victims(const Why *why, const Style *style, FILE *out, Error *error) {
    static const GridColumn columns[] = {{"WHO WAITED", true}, {"TOTAL"}, {"RATE"}, {"BEFORE"}, {"P50"}, {"P99"},
                                         {"LONGEST"}};
    CLEANUP(grid_clear) Grid grid = {.columns = columns, .n_columns = N_ELEMENTS(columns), .indent = "  "};
    size_t n_shown = 0;
    for (size_t i = 0; i < why->n_victims && n_shown < N_VICTIMS_SHOWN; i++) {
        const Victim *victim = &why->victims[i];
        if (i > 0 && victim->rank == 0 && victim->rate < SMALLEST_SHARE_SHOWN * why->change.after)
            break;
        n_shown++;
        add_name_cell(&grid, "", name_of(why, victim->node->path));
        grid_add(&grid, "%s", amount_format(victim->causes.run_delay_ns).text);
        grid_add(&grid, "%s", rate_format(victim->rate).text);
        if (victim->stands_out)
            grid_colour(&grid, style->bad);
        grid_add(&grid, "%s", rate_format(victim->rate_before).text);
        add_wait_cells(&grid, victim->waits);
    }
    if (n_shown == 0)
        return 0;
    fputc('\n', out);
    return grid_print(&grid, style, out, error);
}

static void add_cause_row(Grid *grid, const Why *why, const Cause *cause) {
    static const char *const meanings[N_CAUSE_KINDS] = {
        [CAUSE_IDLE] = "(wake-up latency)", [CAUSE_ASLEEP] = "(sleep, miscounted by the kernel)"};
    const Culprit *culprit = why_culprit(why, cause);
    const char *path = culprit ? culprit->path : cause->path;
    grid_add(grid, "%s", cause_kind_names[cause->kind]);
    add_name_cell(grid, "",
                  path                    ? tree_name_of(why_tree(why), path)
                  : meanings[cause->kind] ? meanings[cause->kind]
                                          : "");
    grid_add(grid, "%.0f%%", 100.0 * (double)cause->ns / (double)why->causes.run_delay_ns);
    grid_add(grid, "%s", amount_format(cause->ns).text);
    grid_add(grid, "%s", culprit ? cpus_format(culprit->cpus).text : "-");
    grid_add(grid, "%s", culprit && culprit->weight ? word_format("%" PRIu64, culprit->weight).text : "-");
    grid_add(grid, "%s", !culprit ? "-" : culprit->limit_cpus > 0 ? cpus_format(culprit->limit_cpus).text : "none");
}

static int print_causes(const Why *why, const Style *style, FILE *out, Error *error) {
    const GridColumn columns[] = {{"CAUSE", true}, {why->request->n_paths == 0 ? "OF ALL WAITING" : "WHO", true},
                                  {"SHARE"},       {"TIME"},
                                  {"CPUS USED"},   {"WEIGHT"},
                                  {"LIMIT"}};
    CLEANUP(grid_clear) Grid grid = {.columns = columns, .n_columns = N_ELEMENTS(columns), .indent = "  "};
    const Causes *causes = &why->causes;
    double smallest_ns = SMALLEST_SHARE_SHOWN * (double)causes->run_delay_ns;
    uint64_t rest_ns = causes->run_delay_ns;
    size_t n_shown = 0;
    for (; n_shown < MIN(causes->n_items, (size_t)N_CAUSES_SHOWN) && (double)causes->items[n_shown].ns >= smallest_ns;
         n_shown++) {
        add_cause_row(&grid, why, &causes->items[n_shown]);
        rest_ns -= MIN(rest_ns, causes->items[n_shown].ns);
    }
    if (why->unblamed || causes->n_items == 0)
        return 0;
    if ((double)rest_ns >= smallest_ns) {
        grid_add(&grid, "%zu more", causes->n_items - n_shown);
        grid_add(&grid, "%s", "");
        grid_add(&grid, "%.0f%%", 100.0 * (double)rest_ns / (double)causes->run_delay_ns);
        grid_add(&grid, "%s", amount_format(rest_ns).text);
        while (grid.n_cells % grid.n_columns != 0 && !grid.failed)
            grid_add(&grid, "-");
    }
    fputc('\n', out);
    return grid_print(&grid, style, out, error);
}

static void say_culprit(Prose *prose, const Why *why) {
    const Culprit *culprit = why_culprit(why, why->lead);
    if (!culprit || (!culprit->rose && culprit->n_functions == 0))
        return;
    prose_add(prose, "%s", name_of(why, culprit->path));
    if (culprit->rose)
        prose_add(prose, " went from using %s to %s CPUs%s", cpus_format(culprit->cpus_before).text,
                  cpus_format(culprit->cpus_during).text, culprit->n_functions > 0 ? ", and" : "");
    for (size_t i = 0; i < culprit->n_functions; i++) {
        const HotFunction *function = &culprit->functions[i];
        bool named = strcmp(function->symbol, PROFILE_UNKNOWN) != 0;
        const char *name = named ? function->symbol : function->dso;
        /* A C++ function's parameters would fill the screen. */
        size_t length = strlen(name), n_shown = MIN(length, (size_t)NAME_WIDTH);
        while (((unsigned char)name[n_shown] & 0xC0) == 0x80)
            n_shown--;
        prose_add(prose, "%s %s%.*s%s (%.0f%%)", i > 0 ? "," : " ran mostly in", named ? "" : "unnamed code of ",
                  (int)n_shown, name, n_shown < length ? "..." : "", function->percent);
    }
    prose_add(prose, ".\n");
}

static void say_cpus(Prose *prose, const CpuSet *cpus) {
    AUTO_FREE char *list = cpuset_format(cpus);
    size_t n_cpus = cpuset_count(cpus);
    prose->failed |= !list;
    if (list && strlen(list) <= 24)
        prose_add(prose, "CPU%s %s", n_cpus > 1 ? "s" : "", list);
    else
        prose_add(prose, "%zu CPUs", n_cpus);
}

static void say_host(Prose *prose, const Why *why) {
    if (cpuset_count(&why->imbalance.idle) > 0) {
        prose_add(prose, "Tasks queued on ");
        say_cpus(prose, &why->imbalance.queued);
        prose_add(prose, " while ");
        say_cpus(prose, &why->imbalance.idle);
        prose_add(prose, " sat %.0f%% idle.\n", 100 * why->imbalance.idle_share);
    }

    Figures host;
    census_figures(&why->comparison.current, NULL, 0, &host);
    double notable =
        fmax(NOTABLE_STEAL_SHARE * figures_value(&host, MEASURE_CPU_TIME), measure_infos[MEASURE_STEAL].least);
    if (why->steal_rose)
        prose_add(prose, "Steal time rose from %s to %s", rate_format(why->steal.before).text,
                  rate_format(why->steal.after).text);
    else if (why->steal.after >= notable)
        prose_add(prose, "Steal time was %s", rate_format(why->steal.after).text);
    else
        return;
    prose_add(prose, ": the hypervisor gave this machine's CPUs to others.\n");
}

static int print_remarks(const Why *why, const Style *style, FILE *out, Error *error) {
    CLEANUP(prose_clear) Prose prose = {0};
    CLEANUP(buffer_clear) Buffer advice = {0};
    AUTO_FREE char *command = NULL;
    if (why_advise(why, &advice) < 0 || why_suggest_command(why, &command) < 0)
        return error_no_memory(error);
    if (!why->quiet)
        say_culprit(&prose, why);
    say_host(&prose, why);
    if (advice.size > 0)
        prose_add(&prose, "Try: %s\n", advice.data);
    if (prose.text.size > 0)
        fputc('\n', out);
    int r = prose_print(&prose, "", style, out, error);
    if (r >= 0 && command)
        fprintf(out, "  %s\n", command);
    return r;
}

int why_print(const Why *why, const Style *style, FILE *out, Error *error) {
    window_print_heading(out, "", why->request->window);
    fputc('\n', out);
    CLEANUP(prose_clear) Prose prose = {0};
    say_answer(&prose, why);
    int r = prose_print(&prose, style->bold, style, out, error);
    if (r < 0 || !why->measured)
        return r;

    if (why->quiet)
        say_quiet(&prose, why);
    else
        say_when(&prose, why);
    r = prose_print(&prose, "", style, out, error);
    if (r >= 0 && !why->quiet)
        r = print_victims(why, style, out, error);
    if (r >= 0 && !why->quiet)
        r = print_causes(why, style, out, error);
    return r < 0 ? r : print_remarks(why, style, out, error);
}
