#include "query/why.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "model/section-blame.h"
#include "model/section-facts.h"
#include "query/rise.h"

/* Waiting is worth explaining from this share of the CPU time on, unless it is slight in itself too. */
#define QUIET_SHARE_OF_CPU_TIME 0.01
#define QUIET_RATE (1.0 * NS_PER_MS)
#define QUIET_RATE_OF_SHORT_WAITS (20.0 * NS_PER_MS)
#define SHORT_WAIT_NS (0.5 * NS_PER_MS)
#define FEWEST_SAMPLES 5
#define NOTABLE_WAIT_NS (50.0 * NS_PER_MS)

const Causes *why_leading_causes(const Why *why) {
    return why->request->n_paths == 0 && why->n_victims > 0 ? &why->victims[0].causes : &why->causes;
}

static const char *culprit_path(const Cause *cause) {
    return cause->mostly ? cause->mostly : cause->path;
}

const Culprit *why_culprit(const Why *why, const Cause *cause) {
    const char *path = cause ? culprit_path(cause) : NULL;
    for (size_t i = 0; path && i < why->n_culprits; i++)
        if (strcmp(why->culprits[i].path, path) == 0)
            return &why->culprits[i];
    return NULL;
}

static bool is_quiet(const Why *why) {
    double rate = figures_value(&why->figures, MEASURE_RUN_DELAY);
    if (why->starving.path || figures_value(&why->figures, MEASURE_LONGEST) >= NOTABLE_WAIT_NS)
        return false;
    return rate < QUIET_RATE || rate < QUIET_SHARE_OF_CPU_TIME * figures_value(&why->figures, MEASURE_CPU_TIME) ||
           (rate < QUIET_RATE_OF_SHORT_WAITS && figures_value(&why->figures, MEASURE_P99) < SHORT_WAIT_NS);
}

static int choose_baseline(Why *why, Error *error) {
    const Window *window = why->request->window;
    why->baseline = why->request->baseline;
    if (why->baseline)
        return 0;

    Span span = window->sum->header.span;
    ReadRequest request = {
        .span = why->onset.found ? why->onset.calm : (Span){span.start_ns - span_length(span), span.start_ns},
        .sections = MEASURE_SECTIONS,
    };
    why->own_baseline = (Window){.history = window->history, .origin = window->origin};
    int r = history_sum(window->history, &request, &why->own_baseline.sum, error);
    if (r >= 0 && why->own_baseline.sum->header.n_epochs > 0)
        why->baseline = &why->own_baseline;
    return r;
}

static bool workload_rose(const Why *why, const CgroupNode *node, Measure measure, Change *ret) {
    *ret = (Change){.before = NAN, .after = NAN};
    return comparison_of_workload(&why->comparison, node_key(node), measure, ret) && ret->after > ret->before &&
           change_stands_out(ret, measure_infos[measure].least, why->comparison.workloads.n_texts);
}

static int compare_victims(const void *left, const void *right) {
    const Victim *a = left, *b = right;
    if (a->rank != b->rank)
        return COMPARE(b->rank, a->rank);
    double size_a = a->rate - (a->stands_out ? a->rate_before : 0);
    double size_b = b->rate - (b->stands_out ? b->rate_before : 0);
    return size_a != size_b ? COMPARE(size_b, size_a) : strcmp(a->node->path, b->node->path);
}

/* Who waits more because it now does more comes after who waits more for doing the same. */
static Victim victim_of(const Why *why, const CgroupNode *node) {
    const WhyRequest *request = why->request;
    const Epoch *epoch = request->window->sum;
    Victim victim = {.node = node};
    uint64_t ns = node->own_usage[USAGE_RUN_DELAY_NS];
    Name name;
    if (names_find(&epoch->names, node->path, &name)) {
        const uint64_t *asleep = table_find(&epoch->tables[SECTION_BLAME], KEYS(name, BLAME_ASLEEP, NAME_EMPTY));
        ns -= asleep ? MIN(ns, asleep[BLAME_NS]) : 0;
        victim.waits = table_find(&epoch->tables[SECTION_WAITS], KEYS(name));
    }
    victim.rate = (double)ns * NS_PER_SECOND / (double)why_tree(why)->usage_covered_ns;

    Change delay, work;
    victim.stands_out = workload_rose(why, node, MEASURE_RUN_DELAY, &delay) &&
                        victim.rate >= 0.02 * figures_value(&why->figures, MEASURE_RUN_DELAY);
    /* Replicas share a workload, and its past. */
    victim.rate_before = delay.after > 0 ? delay.before * victim.rate / delay.after : delay.before;
    victim.rank = victim.stands_out ? 2U - workload_rose(why, node, MEASURE_CPU_TIME, &work) : 0;
    if (request->n_first_victims > 0 && paths_cover(request->first_victims, request->n_first_victims, node->path))
        victim.rank += 3;
    return victim;
}

static int find_victims(Why *why, Error *error) {
    const CgroupTree *tree = why_tree(why);
    AUTO_FREE Victim *all = calloc(tree->n_nodes + 1, sizeof *all);
    if (!all)
        return error_no_memory(error);
    size_t n_all = 0;
    for (size_t i = 0; tree->usage_covered_ns > 0 && i < tree->n_nodes; i++)
        if (tree->nodes[i].own_usage[USAGE_RUN_DELAY_NS] > 0 &&
            paths_cover(why->request->paths, why->request->n_paths, tree->nodes[i].path))
            all[n_all++] = victim_of(why, &tree->nodes[i]);
    ARRAY_SORT(all, n_all, compare_victims);

    int r = 0;
    for (size_t i = 0; r >= 0 && i < MIN(n_all, (size_t)WHY_VICTIM_LIMIT); i++) {
        Victim *victim = &why->victims[why->n_victims++];
        *victim = all[i];
        r = blame_own_causes(why->request->window->sum, victim->node->path, &victim->causes, error);
    }
    return r;
}

static double cpus_used(const CgroupTree *tree, const char *path, bool own) {
    const CgroupNode *node = cgroup_tree_find(tree, path);
    return node ? (double)(own ? node->own_usage : node->usage)[USAGE_CPU_TIME_NS] / (double)tree->usage_covered_ns : 0;
}

static int find_functions(const Why *why, bool own, Culprit *culprit) {
    int n = profile_hottest(why->during.epoch, culprit->path, !own, culprit->functions, WHY_FUNCTION_LIMIT);
    while ((int)culprit->n_functions < n && culprit->functions[culprit->n_functions].samples >= FEWEST_SAMPLES)
        culprit->n_functions++;
    return MIN(n, 0);
}

static int add_culprit(Why *why, const Cause *cause) {
    const CgroupTree *tree = why_tree(why);
    const char *path = cause ? culprit_path(cause) : NULL;
    const CgroupNode *node = path ? cgroup_tree_find(tree, path) : NULL;
    if (!node || why->n_culprits == WHY_CULPRIT_LIMIT || why_culprit(why, cause))
        return 0;

    /* A limit holds all that lies beneath it, while a CPU is held by a cgroup's own task. */
    bool own = node->has_own_tasks && cause->kind != CAUSE_THROTTLED;
    uint64_t n_periods = node->throttling[THROTTLING_PERIODS];
    Culprit culprit = {
        .path = node->path,
        .cpus = cpus_used(tree, path, own),
        .cpus_during = cpus_used(&why->during.tree, path, own),
        .throttled_share = n_periods ? (double)node->throttling[THROTTLING_THROTTLED_PERIODS] / (double)n_periods : NAN,
    };
    Change work;
    culprit.rose = workload_rose(why, node, MEASURE_CPU_TIME, &work);
    culprit.cpus_before = work.after > 0 ? work.before * culprit.cpus / work.after : NAN;

    for (const CgroupNode *above = node; above; above = above->parent) {
        const uint64_t *info = above->info;
        culprit.weight = culprit.weight ? culprit.weight : info[CGROUP_INFO_WEIGHT];
        if (info[CGROUP_INFO_QUOTA_NS] > 0 && info[CGROUP_INFO_PERIOD_NS] > 0) {
            double cpus = (double)info[CGROUP_INFO_QUOTA_NS] / (double)info[CGROUP_INFO_PERIOD_NS];
            culprit.limit_cpus = culprit.limit_cpus > 0 ? fmin(culprit.limit_cpus, cpus) : cpus;
        }
    }
    why->culprits[why->n_culprits] = culprit;
    return find_functions(why, own, &why->culprits[why->n_culprits++]);
}

static void find_starving(Why *why) {
    const Epoch *epoch = why->request->window->sum;
    const Table *table = &epoch->tables[SECTION_STARVING];
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        Starving starving = {epoch_text(epoch, keys[STARVING_KEY_CGROUP]), epoch_text(epoch, keys[STARVING_KEY_HOLDER]),
                             table_values(table, row)[STARVING_LONGEST_NS]};
        if (starving.ns >= NS_PER_SECOND && starving.ns > why->starving.ns &&
            paths_cover(why->request->paths, why->request->n_paths, starving.path))
            why->starving = starving;
    }
}

static int read_during(Why *why, Error *error) {
    const Window *window = why->request->window;
    Span whole = window->sum->header.span, surge = why->onset.surge;
    Span span = {MAX(whole.start_ns, surge.start_ns), why->onset.over ? surge.end_ns : whole.end_ns};
    int r = 0;
    if (why->onset.found && span_length(span) < span_length(whole))
        r = history_sum(window->history, &(ReadRequest){.span = span, .sections = WHY_SECTIONS}, &why->own_during,
                        error);
    bool narrower = why->own_during && epoch_measured(why->own_during, SECTION_CGROUPS);
    return r < 0 ? r : census_take(narrower ? why->own_during : window->sum, &why->during, error);
}

static int leading_causes_in(const Why *why, const Epoch *epoch, Causes *ret, Error *error) {
    return why_leading_causes(why) == &why->causes
               ? blame_causes(epoch, why->request->paths, why->request->n_paths, ret, error)
               : blame_own_causes(epoch, why->victims[0].node->path, ret, error);
}

static int choose_lead(Why *why, Error *error) {
    why->lead = causes_main(why_leading_causes(why));
    int r = read_during(why, error);
    if (r < 0 || !why->baseline || !(why->onset.found || why->change_stands_out))
        return r;

    CLEANUP(causes_clear) Causes earlier = {0};
    r = leading_causes_in(why, why->baseline->sum, &earlier, error);
    if (r >= 0)
        r = leading_causes_in(why, why->during.epoch, &why->causes_during, error);
    RiseSide before = {&earlier, &why->comparison.baseline.tree, why->baseline->sum->tables[SECTION_BLAME].covered_ns};
    RiseSide after = {&why->causes_during, &why->during.tree, why->during.epoch->tables[SECTION_BLAME].covered_ns};
    double share;
    const Cause *cause = r < 0 ? NULL : rise_main_cause(&before, &after, &share);
    if (cause) {
        why->lead = cause;
        why->share_of_rise = share;
    }
    return r;
}

static int find_causes(Why *why, Error *error) {
    const WhyRequest *request = why->request;
    const Epoch *epoch = request->window->sum;
    if (!epoch_measured(epoch, SECTION_BLAME)) {
        why->unblamed = facts_unavailable(epoch, "hook");
        why->unblamed = why->unblamed ? why->unblamed : "this source does not record who waited behind whom";
    }
    if (!epoch_measured(epoch, SECTION_CGROUPS))
        return causes_add(&why->causes, CAUSE_UNATTRIBUTED, NULL, why->figures.amounts[MEASURE_RUN_DELAY], error);

    int r = blame_causes(epoch, request->paths, request->n_paths, &why->causes, error);
    if (r >= 0)
        r = find_victims(why, error);
    if (r >= 0)
        r = choose_lead(why, error);
    if (r < 0)
        return r;
    r = add_culprit(why, why->lead);
    for (size_t i = 0; r >= 0 && i < why->causes.n_items; i++)
        r = add_culprit(why, &why->causes.items[i]);
    return r < 0 ? error_no_memory(error) : 0;
}

static void judge_changes(Why *why) {
    why->change = comparison_of_whole(&why->comparison, MEASURE_RUN_DELAY);
    why->change_stands_out = change_stands_out(&why->change, measure_infos[MEASURE_RUN_DELAY].least, 1);
    why->steal = comparison_of_whole(&why->comparison, MEASURE_STEAL);
    why->steal_rose =
        why->steal.after > why->steal.before && change_stands_out(&why->steal, measure_infos[MEASURE_STEAL].least, 1);
}

int why_explain(const WhyRequest *request, Why *why, Error *error) {
    *why = (Why){.request = request};
    int r = onset_find(request->window, request->paths, request->n_paths, &why->onset, error);
    if (r >= 0)
        r = choose_baseline(why, error);
    if (r >= 0)
        r = comparison_make(why->baseline ? why->baseline : &why->own_baseline, request->window, request->paths,
                            request->n_paths, &why->comparison, error);
    if (r < 0)
        return r;

    census_figures(&why->comparison.current, request->paths, request->n_paths, &why->figures);
    why->measured = why->figures.covered_ns[MEASURE_RUN_DELAY] > 0;
    find_starving(why);
    why->quiet = is_quiet(why);
    judge_changes(why);
    r = find_causes(why, error);

    /* Throttled and sleeping tasks add to a CPU's run delay without queueing for it. */
    const uint64_t *by_kind = why->causes.by_kind;
    bool queued = by_kind[CAUSE_SELF] / 2 + by_kind[CAUSE_NEIGHBOUR] / 2 >= why->causes.run_delay_ns / 4;
    if (r >= 0 && !why->quiet && (queued || why->unblamed))
        r = imbalance_find(request->window->sum, request->paths, request->n_paths, &why->imbalance, error);
    return r;
}

void why_clear(Why *why) {
    for (size_t i = 0; i < why->n_victims; i++)
        causes_clear(&why->victims[i].causes);
    causes_clear(&why->causes);
    causes_clear(&why->causes_during);
    census_clear(&why->during);
    epoch_free(why->own_during);
    imbalance_clear(&why->imbalance);
    onset_clear(&why->onset);
    comparison_clear(&why->comparison);
    window_clear(&why->own_baseline);
    *why = (Why){0};
}
