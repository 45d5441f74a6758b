#include "report/why/why.h"

#include <math.h>
#include <string.h>

#include "analysis/blame-groups.h"
#include "base/clock.h"
#include "model/section-facts.h"

/* Waiting is worth explaining from this share of the CPU time on, unless it is slight in itself too. */
#define QUIET_SHARE_OF_CPU_TIME 0.01
#define QUIET_RATE (1.0 * NS_PER_MS)
#define SHORT_WAIT_NS (0.5 * NS_PER_MS)
#define NOTABLE_WAIT_NS (50.0 * NS_PER_MS)

const Victim *why_leading_victim(const Why *why) {
    const Victim *first = &why->victims[0];
    if (why->request->cgroups.n_paths > 0 || why->n_victims == 0)
        return NULL;
    /* Where nearly all of the waiting is pooled, the first that has a name may be of no account. */
    bool is_slight = first->rank == 0 && first->rate < WHY_NOTABLE_RATE &&
                     first->causes.run_delay_ns < why->pooled.run_delay_ns / 100;
    return is_slight ? NULL : first;
}

const Causes *why_leading_causes(const Why *why) {
    return why_leading_victim(why) ? &why->victims[0].causes : &why->causes;
}

Scope why_leading_scope(const Why *why) {
    return why_leading_victim(why) ? own_tasks_of(why->victims[0].node) : (Scope){why->request->cgroups};
}

static const char *culprit_path(const Cause *cause) {
    return cause->mostly ? cause->mostly : cause->path;
}

const Culprit *why_culprit(const Why *why, const Cause *cause) {
    const char *path = cause ? culprit_path(cause) : NULL;
    for (size_t i = 0; path && i < why->n_culprits; i++)
        if (strcmp(why->culprits[i].path, path) == 0 && why->culprits[i].is_group == (cause->group != NULL))
            return &why->culprits[i];
    return NULL;
}

static bool is_quiet(const Why *why, const Figures *figures) {
    double rate = figures_value(figures, FIELD_RUN_DELAY);
    if (why->starving.path || figures_value(figures, FIELD_LONGEST) >= NOTABLE_WAIT_NS)
        return false;
    /* The CPU time is that of whole cgroups. */
    if (thread_filter_is_set(why->request->threads))
        return rate < QUIET_RATE && !(why->longest.n > 0 && (double)why->longest.items->waiter.ns >= NOTABLE_WAIT_NS);
    return rate < QUIET_RATE || rate < QUIET_SHARE_OF_CPU_TIME * figures_value(figures, FIELD_CPU_TIME) ||
           (rate < WHY_NOTABLE_RATE && figures_value(figures, FIELD_P99) < SHORT_WAIT_NS);
}

/* A host on which only background work waited is quiet too. */
static int judge_quiet(Why *why, Error *error) {
    const Frame *frame = why_frame(why);
    why->quiet = is_quiet(why, &why->figures);
    if (why->quiet || why->request->cgroups.n_paths > 0 || thread_filter_is_set(why->request->threads))
        return 0;
    AUTO_FREE const char **paths = calloc(frame->tree.n_nodes + 1, sizeof *paths);
    if (!paths)
        return error_no_memory(error);
    size_t n_paths = 0;
    for (size_t i = 0; i < frame->tree.n_nodes; i++)
        if (!waits_by_design(frame, &frame->rows[i].own))
            paths[n_paths++] = frame->tree.nodes[i].path;
    if (n_paths < frame->tree.n_nodes) {
        paths_sort(paths, n_paths);
        Figures foreground = frame_figures(frame, (Scope){{paths, n_paths}, .own_tasks = true});
        why->quiet = is_quiet(why, &foreground);
    }
    return 0;
}

static int choose_baseline(Why *why, Error *error) {
    const Window *window = why->request->window;
    why->baseline = why->request->baseline;
    if (why->baseline)
        return 0;

    Span span = window->sum->header.span;
    ReadRequest request = {
        .span = why->onset.found ? why->onset.calm : (Span){span.start_ns - span_length(span), span.start_ns},
        .sections = FRAME_SECTIONS,
    };
    why->own_baseline = (Window){.history = window->history, .origin = window->origin};
    int r = history_sum(window->history, &request, &why->own_baseline.sum, error);
    if (r >= 0 && why->own_baseline.sum->header.n_epochs > 0)
        why->baseline = &why->own_baseline;
    return r;
}

static double cpus_used(const Frame *frame, const CgroupNode *node, bool own) {
    Figures figures = frame_figures(frame, (Scope){cgroup_alone(node), own});
    return figures_value(&figures, FIELD_CPU_TIME) / NS_PER_SECOND;
}

static int find_functions(const Why *why, const Cause *cause, bool own, Culprit *culprit) {
    bool by_task = why->causes.knows_tasks && cause->kind != CAUSE_THROTTLED;
    int n = profile_hottest(why->during.epoch, (Scope){{&culprit->path, 1}, own}, by_task ? &cause->tasks : NULL,
                            culprit->functions, WHY_FUNCTION_LIMIT);
    for (const HotFunction *function = culprit->functions;
         function < culprit->functions + MAX(n, 0) && function->samples >= FEWEST_SAMPLES && function->percent >= 1;
         function++)
        culprit->n_functions++;
    return MIN(n, 0);
}

static int add_culprit(Why *why, const Cause *cause) {
    const CgroupNode *node = cause ? cgroup_tree_find(why_tree(why), culprit_path(cause)) : NULL;
    if (!node || node->is_pool || why->n_culprits == WHY_CULPRIT_LIMIT || why_culprit(why, cause))
        return 0;

    /* A limit holds all that lies beneath it, while a CPU is held by a cgroup's own task. */
    const Sums *sums = &frame_row(why_frame(why), node)->own;
    bool own = (sums->usage[USAGE_CPU_TIME_NS] || sums->usage[USAGE_RUN_DELAY_NS]) && cause->kind != CAUSE_THROTTLED &&
               !cause->group;
    Culprit culprit = {
        .path = node->path,
        .is_group = cause->group != NULL,
        .cpus = cpus_used(why_frame(why), node, own),
        .cpus_during = cpus_used(&why->during, node, own),
        .throttled_share =
            (double)sums->throttling[THROTTLING_THROTTLED_PERIODS] / (double)sums->throttling[THROTTLING_PERIODS],
    };
    Change work;
    culprit.rose = why_workload_rose(why, node, FIELD_CPU_TIME, &work);
    culprit.cpus_before = work.after > 0 ? work.before * culprit.cpus / work.after : NAN;
    if (cause->group) {
        /* Only a workload's own tasks are tested against their variation, and a slice has none. */
        culprit.cpus_before = cpus_used(&why->comparison.frames[BASELINE], node, false);
        culprit.rose = level_rose(culprit.cpus_before, culprit.cpus, fields[FIELD_CPU_TIME].least / NS_PER_SECOND);
    } else if (why_is_old_replica(why, node)) {
        culprit.cpus_before = cpus_used(&why->comparison.frames[BASELINE], node, own);
        culprit.rose &= level_rose(culprit.cpus_before, culprit.cpus, 0);
    }

    for (const CgroupNode *above = node; above; above = above->parent) {
        const uint64_t *info = above->info;
        culprit.weight = culprit.weight ? culprit.weight : info[CGROUP_INFO_WEIGHT];
        if (info[CGROUP_INFO_QUOTA_NS] > 0 && info[CGROUP_INFO_PERIOD_NS] > 0) {
            double cpus = (double)info[CGROUP_INFO_QUOTA_NS] / (double)info[CGROUP_INFO_PERIOD_NS];
            culprit.limit_cpus = culprit.limit_cpus > 0 ? fmin(culprit.limit_cpus, cpus) : cpus;
        }
    }
    why->culprits[why->n_culprits] = culprit;
    return find_functions(why, cause, own, &why->culprits[why->n_culprits++]);
}

static void find_starving(Why *why) {
    const Epoch *epoch = why->request->window->sum;
    const Table *table = &epoch->tables[SECTION_STARVING];
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        Starving starving = {epoch_text(epoch, keys[STARVING_KEY_CGROUP]),
                             epoch_text(epoch, keys[STARVING_KEY_CULPRIT]),
                             table_values(table, row)[STARVING_LONGEST_NS]};
        if (starving.ns >= NS_PER_SECOND && starving.ns > why->starving.ns &&
            cgroup_set_covers(why->request->cgroups, starving.path)) {
            why->starving = starving;
            const CgroupNode *node = cgroup_tree_named(why_tree(why), starving.path);
            why->starving.path = node ? node->path : starving.path;
        }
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
    return r < 0 ? r
                 : frame_build(&why->during, narrower ? why->own_during : window->sum,
                               SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_CGROUP_INFO), error);
}

/* Which group a single cause of the baseline would be in now. */
static const Cause *later_group(const Why *why, const Cause *single) {
    return causes_group_of(&why->causes_during, &why->during.tree, single->path,
                           cgroup_tree_place(&why->selection.tree, single->path).workload);
}

static bool is_like(const Why *why, const Cause *cause, const Cause *like) {
    if (cause_is_neighbour_group(cause))
        return false;
    if (cause_is_neighbour_group(like))
        return cause->kind == CAUSE_NEIGHBOUR && cause->path && later_group(why, cause) == like;
    const CgroupTree *tree = &why->selection.tree;
    return cause->kind == like->kind &&
           strcmp(cgroup_tree_key(tree, cause->path), cgroup_tree_key(tree, like->path)) == 0;
}

/* The rate of a cause, or with NULL of all real waiting. */
static double rate_of(const Why *why, const Causes *causes, const Epoch *epoch, const Cause *like) {
    double ns = 0;
    for (const Cause *cause = causes->items; cause && cause < causes->items + causes->n_items; cause++)
        if (cause->kind != CAUSE_ASLEEP && (!like || is_like(why, cause, like)))
            ns += (double)cause->ns;
    return ns / (double)epoch->tables[SECTION_BLAME].covered_ns;
}

/* The largest cause may have been there all along. That of a rise makes up more than half of it. */
static void lead_with_cause_of_rise(Why *why, const Causes *earlier) {
    const Causes *later = &why->causes_during;
    const Epoch *before = why->baseline->sum, *during = why->during.epoch;
    double rate_before = rate_of(why, earlier, before, NULL), rate = rate_of(why, later, during, NULL), most = 0.5;
    for (size_t i = 0; level_rose(rate_before, rate, 0) && i < MIN(later->n_items, (size_t)N_LEADING_CAUSES); i++) {
        const Cause *cause = &later->items[i];
        double now = cause_is_neighbour_group(cause)
                         ? (double)cause->ns / (double)during->tables[SECTION_BLAME].covered_ns
                         : rate_of(why, later, during, cause);
        double growth = now - rate_of(why, earlier, before, cause);
        if (growth / (rate - rate_before) > most) {
            most = growth / (rate - rate_before);
            why->lead = cause;
            why->share_of_rise = fmin(most, 1);
        }
    }
}

static int choose_lead(Why *why, Error *error) {
    why->lead = causes_main(why_leading_causes(why));
    int r = read_during(why, error);
    if (r < 0 || !why->baseline || !(why->onset.found || why->change_stands_out))
        return r;

    /* Forerunners tell what is usual, but only what the victim itself suffered can lead. */
    Scope victim = why_leading_scope(why), forerunners = {why->selection.followed};
    if (why_leading_victim(why))
        forerunners = (Scope){cgroup_workload_if_moved(&why->selection, why->victims[0].node->path), .own_tasks = true};
    CLEANUP(causes_clear) Causes earlier = {0};
    r = blame_causes(why->baseline->sum, forerunners, &earlier, error);
    if (r >= 0)
        r = why_explain_scope(&why->during, victim, &why->causes_during, error);
    if (r >= 0)
        lead_with_cause_of_rise(why, &earlier);
    return r;
}

static int find_hot_path(Why *why, Error *error) {
    const char *path = why->lead ? culprit_path(why->lead) : NULL;
    if (!path)
        return 0;
    SectionMask sections = SECTION_BIT(SECTION_STACKS) | SECTION_BIT(SECTION_FACTS);
    ReadRequest request = read_request_for(&why->during.epoch->header, sections);
    request.stacks_of = (CgroupSet){&path, 1};
    int r = history_sum(why->request->window->history, &request, &why->stacks, error);
    return r >= 0 && hot_path_of_cause(why->stacks, &why->causes, why->lead, &why->hot_path) < 0
               ? error_no_memory(error)
               : r;
}

static int read_demand(const Why *why, Error *error) {
    const Window *window = why->request->window;
    if (why_leading_causes(why)->by_kind[CAUSE_THROTTLED] == 0 || epoch_measured(window->sum, SECTION_DEMAND))
        return 0;
    AUTO_EPOCH Epoch *demand = NULL;
    ReadRequest request = read_request_for(&window->sum->header, SECTION_BIT(SECTION_DEMAND));
    int r = history_sum(window->history, &request, &demand, error);
    if (r < 0)
        return r;
    demand->header = (EpochHeader){0};
    return epoch_add(window->sum, demand, request.sections) < 0 ? error_no_memory(error) : 0;
}

static int find_causes(Why *why, Error *error) {
    const WhyRequest *request = why->request;
    const Epoch *epoch = request->window->sum;
    if (!epoch_measured(epoch, SECTION_BLAME)) {
        why->unblamed = facts_unavailable(epoch, "hook");
        why->unblamed = why->unblamed ? why->unblamed : "this source does not record who waited behind whom";
    }
    if (table_column_covered_ns(&epoch->tables[SECTION_CGROUPS], USAGE_RUN_DELAY_NS) == 0)
        return causes_add(&why->causes, CAUSE_UNATTRIBUTED, NULL, why->figures.of[FIELD_RUN_DELAY].value, error);

    int r = why_explain_scope(why_frame(why), (Scope){request->cgroups}, &why->causes, error);
    if (r >= 0)
        r = why_find_victims(why, error);
    if (r >= 0)
        r = choose_lead(why, error) ?: find_hot_path(why, error) ?: read_demand(why, error);
    if (r < 0)
        return r;
    r = add_culprit(why, why->lead);
    for (size_t i = 0; r >= 0 && i < why->causes.n_items; i++)
        r = add_culprit(why, &why->causes.items[i]);
    return r < 0 ? error_no_memory(error) : 0;
}

static bool has_much_ksoftirqd(TaskShares tasks, const Causes *causes) {
    for (size_t i = 0; i < tasks.n; i++)
        if (task_is_ksoftirqd(&tasks.items[i]) && tasks.items[i].ns > causes->run_delay_ns / 10)
            return true;
    return false;
}

static Waiting leading_waiting(const Why *why) {
    if (why->quiet)
        return (Waiting){0};
    const Victim *victim = why_leading_victim(why);
    const Causes *causes = why_leading_causes(why);
    const Cause *cause = causes_main(causes);
    return (Waiting){
        .victim = victim ? victim->node : NULL,
        .rate = victim ? victim->rate : figures_value(&why->figures, FIELD_RUN_DELAY),
        .is_ksoftirqds = victim && has_much_ksoftirqd(causes->waiters, causes),
        .is_behind_ksoftirqd =
            cause && cause->ns > causes_waited_ns(causes) / 2 && has_much_ksoftirqd(cause->tasks, causes),
    };
}

static void find_holdup(Why *why) {
    Waiting waiting = leading_waiting(why);
    Holdup holdup = holdup_find(why_frame(why), why->request->cgroups, waiting);
    /* What held up a cgroup may not have held up the threads asked about. */
    bool is_of_threads = thread_filter_is_set(why->request->threads);
    why->holdup = is_of_threads ? (Holdup){NO_FIELD} : holdup;
    why->cgroup_holdup = is_of_threads && (!holdup.node || holdup.node == waiting.victim) ? holdup : (Holdup){NO_FIELD};
}

static void judge_changes(Why *why) {
    why->change = comparison_of_whole(&why->comparison, FIELD_RUN_DELAY);
    why->change_stands_out = change_stands_out(&why->change, fields[FIELD_RUN_DELAY].least, 1);
    why->steal = comparison_of_whole(&why->comparison, FIELD_STEAL);
    why->steal_rose = change_rose(&why->steal, fields[FIELD_STEAL].least, 1);
}

static int compare_with_baseline(Why *why, Error *error) {
    const Window *baseline = why->baseline ?: &why->own_baseline, *window = why->request->window;
    int r = cgroup_follow(&why->selection, (const Epoch *[]){baseline->sum, window->sum}, N_SIDES,
                          why->request->cgroups, error);
    if (r >= 0)
        r = comparison_make(&why->comparison, baseline, window, &why->selection, error);
    return r < 0 ? r : comparison_read_steps(&why->comparison, error);
}

int why_explain_whole(const WhyRequest *request, Why *why, Error *error) {
    *why = (Why){.request = request};
    int r = onset_find(request->window, request->cgroups, request->earliest_ns, &why->onset, error);
    if (request->is_over && why->onset.found && !why->onset.over) {
        const EpochHeader *header = &request->window->sum->header;
        why->onset.over = true;
        why->onset.ended = (Moment){header->last, header->wall_start_ns ? header->wall_end_ns : 0};
        why->onset.surge.end_ns = header->span.end_ns;
    }
    if (r >= 0)
        r = choose_baseline(why, error);
    if (r >= 0)
        r = compare_with_baseline(why, error);
    if (r < 0)
        return r;

    why->figures = frame_figures(why_frame(why), (Scope){request->cgroups});
    why->measured = why->figures.of[FIELD_RUN_DELAY].covered_ns > 0;
    why->pooled = frame_pooled(why_frame(why), request->cgroups);
    find_starving(why);
    long_waits_find(request->window->sum, (Scope){request->cgroups}, &why->longest);
    judge_changes(why);
    r = judge_quiet(why, error) ?: find_causes(why, error);
    why->sched_ext = facts_get(request->window->sum, FACT_SCHED_EXT);
    find_holdup(why);

    /* Throttled and sleeping tasks add to a CPU's run delay without queueing for it. */
    const uint64_t *by_kind = why->causes.by_kind;
    bool queued = by_kind[CAUSE_SELF] / 2 + by_kind[CAUSE_NEIGHBOUR] / 2 >= why->causes.run_delay_ns / 4;
    if (r >= 0 && !why->quiet && (queued || why->unblamed))
        r = imbalance_find(request->window, why_frame(why), request->cgroups, &why->imbalance, error);
    return r;
}

void why_clear(Why *why) {
    why_drop_chapters(why, 0);
    for (size_t i = 0; i < why->n_victims; i++)
        causes_clear(&why->victims[i].causes);
    causes_clear(&why->causes);
    causes_clear(&why->causes_during);
    frame_clear(&why->during);
    epoch_free(why->own_during);
    hot_path_clear(&why->hot_path);
    epoch_free(why->stacks);
    imbalance_clear(&why->imbalance);
    onset_clear(&why->onset);
    comparison_clear(&why->comparison);
    cgroup_selection_clear(&why->selection);
    window_clear(&why->own_baseline);
    *why = (Why){0};
}
