#include "alert/findings.h"

#include <string.h>

#include "analysis/blame-groups.h"
#include "analysis/blame-tasks.h"
#include "analysis/blame-text.h"
#include "analysis/profile-hottest.h"
#include "base/array.h"
#include "base/buffer.h"
#include "base/clock.h"

#define CAUSE_LIMIT 5

/* The order in which victims are listed. */
typedef enum Standing {
    STANDING_VICTIM,
    STANDING_FOR_POOL, /* a slice, for those beneath it that were pooled */
    STANDING_NEWCOMER,
    STANDING_BACKGROUND,
} Standing;

typedef struct Sufferer {
    const char *path; /* NULL if the cgroup is none */
    bool own_tasks_only;
    Standing standing;
    uint64_t ns;
    uint64_t starving_ns;
    const char *culprit;
} Sufferer;

/* While they are being found, by cgroup_number(). */
typedef struct Sufferers {
    Sufferer *items;
    size_t n_items;
} Sufferers;

int findings_make(Findings *findings, const Evidence *evidence, const Rule *rule, uint64_t last_epoch, Error *error) {
    *findings = (Findings){evidence, rule};
    findings->sum = evidence->n_parts > 0 ? evidence_sum(evidence, last_epoch) : NULL;
    if (!findings->sum)
        return error_no_memory(error);
    return frame_build(&findings->frame, findings->sum, EVIDENCE_SECTIONS, error);
}

void findings_clear(Findings *findings) {
    frame_clear(&findings->frame);
    findings->sum = epoch_free(findings->sum);
}

static bool broke_rule(const Findings *findings, const CgroupNode *node) {
    return evidence_roles(findings->evidence, node->path) & ROLE_BREAKER;
}

static void list_starving(const Findings *findings, Sufferers *list) {
    const Epoch *epoch = findings->sum;
    const CgroupTree *tree = &findings->frame.tree;
    const Table *table = &epoch->tables[SECTION_STARVING];
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        const CgroupNode *node = cgroup_tree_named(tree, epoch_text(epoch, keys[STARVING_KEY_CGROUP]));
        uint64_t ns = table_values(table, row)[STARVING_LONGEST_NS];
        if (!node || !broke_rule(findings, node) || ns <= list->items[cgroup_number(tree, node)].ns)
            continue;
        bool is_own = strcmp(node->path, epoch_text(epoch, keys[STARVING_KEY_CGROUP])) == 0;
        Standing standing = is_own ? STANDING_VICTIM : STANDING_FOR_POOL;
        list->items[cgroup_number(tree, node)] = (Sufferer){
            .path = node->path,
            .own_tasks_only = is_own,
            /* Per-CPU kernel threads starve beside any task that does. */
            .standing = strcmp(node->path, "/") == 0 ? STANDING_NEWCOMER : standing,
            .ns = ns,
            .starving_ns = ns,
            .culprit = keys[STARVING_KEY_CULPRIT] ? epoch_text(epoch, keys[STARVING_KEY_CULPRIT]) : NULL,
        };
    }
}

static uint64_t waited_ns(const Frame *frame, const CgroupNode *node, bool own_tasks_only) {
    return frame_sums(frame, node, own_tasks_only)->usage[USAGE_RUN_DELAY_NS];
}

static void add_sufferer(const Findings *findings, const CgroupNode *node, bool own_tasks_only, Sufferers *list) {
    const Frame *frame = &findings->frame;
    Sufferer sufferer = {node->path, own_tasks_only, .ns = waited_ns(frame, node, own_tasks_only)};
    if (node->is_pool) {
        node = node->parent;
        if (!node || list->items[cgroup_number(&frame->tree, node)].path)
            return;
        sufferer = (Sufferer){node->path, false, STANDING_FOR_POOL, sufferer.ns};
    } else if (waits_by_design(frame, &frame_row(frame, node)->own)) {
        sufferer.standing = STANDING_BACKGROUND;
    } else if (!node->parent || (evidence_roles(findings->evidence, node->path) & ROLE_NEWCOMER)) {
        sufferer.standing = STANDING_NEWCOMER;
    }
    list->items[cgroup_number(&frame->tree, node)] = sufferer;
    list->n_items++;
}

/* Those that a starving task's culprit only delays have no incident of their own. */
static void list_fellow_victims(const Findings *findings, Sufferers *list) {
    const Epoch *epoch = findings->sum;
    const CgroupTree *tree = &findings->frame.tree;
    const Sufferer *longest = list->items;
    for (size_t i = 0; i < tree->n_nodes; i++)
        longest = list->items[i].ns > longest->ns ? &list->items[i] : longest;
    Name culprit;
    if (!longest->culprit || *findings->rule->cgroup || !names_find(&epoch->names, longest->culprit, &culprit))
        return;
    for (size_t i = 0; i < tree->n_nodes; i++) {
        Name victim;
        const uint64_t *blame = names_find(&epoch->names, tree->nodes[i].path, &victim) && victim != culprit
                                    ? table_find(&epoch->tables[SECTION_BLAME], KEYS(victim, BLAME_HELD, culprit))
                                    : NULL;
        if (blame && blame[BLAME_NS] > epoch->header.covered_ns / 10 && !list->items[i].path)
            add_sufferer(findings, &tree->nodes[i], true, list);
    }
}

/* Beneath a cgroup, or with NULL on the host. A pool is many, so it sets no bar for single cgroups. */
static void list_longest_waiters(const Findings *findings, const CgroupNode *top, Sufferers *list) {
    const Frame *frame = &findings->frame;
    const CgroupTree *tree = &frame->tree;
    size_t first = top ? cgroup_number(tree, top) : 0, end = cgroup_subtree_end(tree, top);
    uint64_t most_ns = 0, most_pooled_ns = 0;
    for (size_t i = first; i < end; i++) {
        uint64_t *most = tree->nodes[i].is_pool ? &most_pooled_ns : &most_ns;
        const Sums *own = &frame->rows[i].own;
        bool is_new = evidence_roles(findings->evidence, tree->nodes[i].path) & ROLE_NEWCOMER;
        uint64_t ns = is_new ? imposed_wait_ns(own) : own->usage[USAGE_RUN_DELAY_NS];
        *most = waits_by_design(frame, own) ? *most : MAX(*most, ns);
    }
    for (size_t i = first; i < end; i++)
        if (waited_ns(frame, &tree->nodes[i], true) > MAX(most_ns / 20, most_pooled_ns / 1000))
            add_sufferer(findings, &tree->nodes[i], true, list);
}

/*
 * An ancestor breaks a rule whenever its descendant does, and is no further victim unless its own tasks waited. One
 * that breaks it alone stands for those that waited beneath it, unless a user's rule asked about it.
 */
static int list_waiters(const Findings *findings, Sufferers *list) {
    const Frame *frame = &findings->frame;
    const CgroupTree *tree = &frame->tree;
    AUTO_FREE bool *has_breaker_beneath = calloc(tree->n_nodes + 1, sizeof *has_breaker_beneath);
    if (!has_breaker_beneath)
        return -ENOMEM;
    for (size_t i = tree->n_nodes; i-- > 0;) {
        const CgroupNode *node = &tree->nodes[i];
        bool broke = broke_rule(findings, node);
        if (node->parent)
            has_breaker_beneath[cgroup_number(tree, node->parent)] |= broke || has_breaker_beneath[i];
        if (broke && rule_is_of_own_tasks(findings->rule)) {
            add_sufferer(findings, node, true, list);
        } else if (broke && has_breaker_beneath[i]) {
            if (waited_ns(frame, node, true) > waited_ns(frame, node, false) / 4)
                add_sufferer(findings, node, true, list);
        } else if (broke && findings->rule->built_in)
            list_longest_waiters(findings, node, list);
        else if (broke)
            add_sufferer(findings, node, false, list);
    }
    if (list->n_items == 0 && !*findings->rule->cgroup)
        list_longest_waiters(findings, NULL, list);
    return 0;
}

static int compare_sufferers(const void *left, const void *right) {
    const Sufferer *a = left, *b = right;
    if (a->standing != b->standing)
        return COMPARE(a->standing, b->standing);
    return COMPARE(b->starving_ns, a->starving_ns) ?: COMPARE(b->ns, a->ns) ?: strcmp(a->path, b->path);
}

static int list_sufferers(const Findings *findings, Sufferers *list) {
    if (findings->rule->field == FIELD_STARVING) {
        list_starving(findings, list);
        list_fellow_victims(findings, list);
    } else if (list_waiters(findings, list) < 0) {
        return -ENOMEM;
    }
    list->n_items = 0;
    for (size_t i = 0; i < findings->frame.tree.n_nodes; i++)
        if (list->items[i].path)
            list->items[list->n_items++] = list->items[i];
    ARRAY_SORT(list->items, list->n_items, compare_sufferers);
    return 0;
}

/* For a wait in progress that was not booked, as on a very long run queue. */
static int add_starving(const Sufferer *sufferer, Causes *causes, Error *error) {
    const char *culprit = sufferer->culprit;
    uint64_t ns = sufferer->starving_ns - MIN(sufferer->starving_ns, causes->run_delay_ns);
    bool is_same = culprit && strcmp(culprit, sufferer->path) == 0;
    bool is_beneath = culprit && !is_same && !sufferer->own_tasks_only && cgroup_path_within(culprit, sufferer->path);
    if (!is_same && !is_beneath)
        return causes_add(causes, culprit ? CAUSE_NEIGHBOUR : CAUSE_UNATTRIBUTED, culprit, ns, error);

    int r = causes_add(causes, CAUSE_SELF, sufferer->path, ns, error);
    for (size_t i = 0; r >= 0 && is_beneath && cgroup_is_real(culprit) && i < causes->n_items; i++) {
        Cause *cause = &causes->items[i];
        if (cause->kind == CAUSE_SELF && ns > cause->ns / 2)
            *cause = (Cause){CAUSE_SELF, cause->path, cause->ns, .mostly = culprit};
    }
    return r;
}

static int causes_of(const Frame *frame, const Sufferer *sufferer, bool firing, Causes *ret, Error *error) {
    Scope scope = {{&sufferer->path, 1}, sufferer->own_tasks_only};
    int r = blame_grouped_causes(frame, scope, ret, error);
    if (r >= 0 && firing)
        r = add_starving(sufferer, ret, error);
    return r < 0 ? r : causes_find_tasks(frame, scope, ret, error);
}

static int describe_waiting(Buffer *text, const Epoch *epoch, const CgroupTree *tree, const Sufferer *first,
                            const Causes *causes) {
    const char *name = tree_name_of(tree, first->path);
    if (first->starving_ns > 0)
        return buffer_printf(text, "a task of %s waited %s without running%s%s", name,
                             amount_format(first->starving_ns).text, first->culprit ? ", behind " : "",
                             first->culprit ? tree_name_of(tree, first->culprit) : "");

    uint64_t ns = causes_waited_ns(causes);
    int r = buffer_printf(text, "%s waited %s in %s", name, amount_format(ns).text,
                          duration_format((int64_t)epoch->header.covered_ns).text);
    const Cause *cause = causes_main(causes);
    if (r >= 0 && cause)
        r = buffer_printf(text, ", %.0f%% ", 100.0 * (double)cause->ns / (double)ns);
    return r < 0 || !cause ? r : cause_describe(cause, tree, text);
}

static int summarise(Buffer *text, const Epoch *epoch, const CgroupTree *tree, const Rule *rule, double peak,
                     const Sufferers *list, const Causes *first_causes) {
    int r = 0;
    bool of_waiting = rule->field == FIELD_RUN_DELAY || rule->field == FIELD_STARVING;
    if (!of_waiting || list->n_items == 0)
        r = buffer_printf(text, "%s reached %s%s", fields[rule->field].phrase, field_format(rule->field, peak).text,
                          list->n_items > 0 ? "; " : "");
    if (r >= 0 && list->n_items > 0)
        r = describe_waiting(text, epoch, tree, &list->items[0], first_causes);
    if (r >= 0 && list->n_items > 1)
        r = buffer_printf(text, " (and %zu more)", list->n_items - 1);
    return r;
}

static void find_remedy(const Findings *findings, const Sufferer *first, const Causes *causes, Remedy *remedy) {
    const Rule *rule = findings->rule;
    Situation situation = {&findings->frame, first->path, causes, causes_main(causes), ""};
    if (rule->field == FIELD_STARVING && !(situation.cause && situation.cause->tasks.n > 0))
        remedy_for_starving(remedy);
    else if (rule_is_of_waiting(rule) && situation.cause && situation.cause->ns >= causes_waited_ns(causes) / 2)
        remedy_for_cause(remedy, &situation);
}

int findings_add_json(const Findings *findings, double peak, bool firing, size_t limit, JsonWriter *json,
                      Error *error) {
    const Epoch *epoch = findings->sum;
    const Rule *rule = findings->rule;
    const CgroupTree *tree = &findings->frame.tree;
    AUTO_FREE Sufferer *items = calloc(tree->n_nodes + 1, sizeof *items);
    Sufferers list = {items};
    if (!items || list_sufferers(findings, &list) < 0)
        return error_no_memory(error);

    CLEANUP(buffer_clear) Buffer summary = {0};
    if (list.n_items == 0 && summarise(&summary, epoch, tree, rule, peak, &list, NULL) < 0)
        return error_no_memory(error);
    CLEANUP(remedy_clear) Remedy remedy = {0};
    CLEANUP(hot_path_clear) HotPath hot_path = {0};
    json_open_array(json, "victims");
    for (size_t i = 0; i < MIN(list.n_items, limit); i++) {
        CLEANUP(causes_clear) Causes causes = {0};
        int r = causes_of(&findings->frame, &items[i], firing, &causes, error);
        if (r < 0)
            return r;
        if (i == 0 && (summarise(&summary, epoch, tree, rule, peak, &list, &causes) < 0 ||
                       hot_path_of_cause(epoch, &causes, causes_main(&causes), &hot_path) < 0))
            return error_no_memory(error);
        if (i == 0)
            find_remedy(findings, &items[i], &causes, &remedy);
        json_open_object(json, NULL);
        tree_add_name_json(tree, items[i].path, json);
        causes_add_json(&causes, tree, MIN(limit, (size_t)CAUSE_LIMIT), json);
        json_add_measured(json, "starving_ns", items[i].starving_ns > 0, items[i].starving_ns);
        json_close(json);
    }
    json_close(json);
    json_add_u64(json, "n_victims", list.n_items);
    json_add_u64(json, "covered_ns", epoch->header.covered_ns);
    pooled_add_json(frame_pooled(&findings->frame, (CgroupSet){0}), json);
    json_add_string(json, "summary", summary.data);
    hot_path_add_json(&hot_path, json);
    remedy_add_json(&remedy, json);
    return remedy.failed ? error_no_memory(error) : 0;
}
