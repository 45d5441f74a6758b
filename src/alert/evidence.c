#include "alert/evidence.h"

#include <string.h>

#include "analysis/blame-text.h"
#include "base/array.h"
#include "base/buffer.h"
#include "base/clock.h"

#define EVIDENCE_SECTIONS                                                                           \
    (SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_BLAME) | SECTION_BIT(SECTION_CGROUP_INFO) | \
     SECTION_BIT(SECTION_STARVING))
#define EVIDENCE_NAME_LIMIT 4096
#define EVIDENCE_ROW_LIMIT 16384
#define EVIDENCE_PATH_LIMIT 256
#define CAUSE_LIMIT 5

typedef struct Sufferer {
    const char *path;
    bool own_tasks_only;
    bool is_newcomer;
    uint64_t ns;
    uint64_t starving_ns;
    const char *culprit;
} Sufferer;

typedef struct Sufferers {
    Sufferer *items;
    size_t n_items;
} Sufferers;

void evidence_clear(Evidence *evidence) {
    epoch_free(evidence->sum);
    names_clear(&evidence->paths);
    names_clear(&evidence->newcomers);
    *evidence = (Evidence){0};
}

int evidence_add_epoch(Evidence *evidence, const Epoch *epoch) {
    if (!evidence->sum)
        evidence->sum = epoch_new();
    Epoch *sum = evidence->sum;
    if (sum &&
        (names_count(&sum->names) > EVIDENCE_NAME_LIMIT || sum->tables[SECTION_BLAME].n_rows > EVIDENCE_ROW_LIMIT))
        return 0;
    if (sum && epoch_add(sum, epoch, EVIDENCE_SECTIONS) >= 0)
        return 0;
    evidence->sum = epoch_free(sum);
    return -ENOMEM;
}

static int add_within_limit(Names *paths, const char *path) {
    return paths->n_texts < EVIDENCE_PATH_LIMIT && names_add(paths, path, &(Name){0}) < 0 ? -ENOMEM : 0;
}

int evidence_add_path(Evidence *evidence, const char *path) {
    return add_within_limit(&evidence->paths, path);
}

int evidence_add_newcomer(Evidence *evidence, const char *path) {
    return add_within_limit(&evidence->newcomers, path);
}

static Sufferer starving_sufferer(const Epoch *epoch, const char *path) {
    Sufferer sufferer = {.path = path, .own_tasks_only = true};
    const Table *table = &epoch->tables[SECTION_STARVING];
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        uint64_t ns = table_values(table, row)[STARVING_LONGEST_NS];
        if (ns > sufferer.ns && strcmp(epoch_text(epoch, keys[STARVING_KEY_CGROUP]), path) == 0) {
            sufferer.ns = sufferer.starving_ns = ns;
            sufferer.culprit = keys[STARVING_KEY_CULPRIT] ? epoch_text(epoch, keys[STARVING_KEY_CULPRIT]) : NULL;
        }
    }
    /* Per-CPU kernel threads starve beside any task that does. */
    sufferer.is_newcomer = strcmp(path, "/") == 0;
    return sufferer;
}

static bool has_descendant_among(const Names *paths, Name ancestor) {
    for (Name name = 1; name < names_count(paths); name++)
        if (name != ancestor && cgroup_path_within(names_text(paths, name), names_text(paths, ancestor)))
            return true;
    return false;
}

static uint64_t waited_ns(const Frame *frame, const CgroupNode *node, bool own_tasks_only) {
    return (own_tasks_only ? &frame_row(frame, node)->own : &frame_row(frame, node)->total)->usage[USAGE_RUN_DELAY_NS];
}

static void add_sufferer(const Evidence *evidence, const Frame *frame, const CgroupNode *node, bool own_tasks_only,
                         Sufferers *list) {
    list->items[list->n_items++] = (Sufferer){
        .path = node->path,
        .own_tasks_only = own_tasks_only,
        .is_newcomer = names_find(&evidence->newcomers, node->path, &(Name){0}),
        .ns = waited_ns(frame, node, own_tasks_only),
    };
}

/* Beneath a cgroup, or with NULL on the host. */
static void list_longest_waiters(const Evidence *evidence, const Frame *frame, const CgroupNode *top, Sufferers *list) {
    const CgroupTree *tree = &frame->tree;
    size_t first = top ? cgroup_number(tree, top) : 0, end = first;
    uint64_t most_ns = 0;
    for (; end < tree->n_nodes && (!top || end == first || tree->nodes[end].depth > top->depth); end++)
        most_ns = MAX(most_ns, waited_ns(frame, &tree->nodes[end], true));
    for (size_t i = first; i < end; i++)
        if (waited_ns(frame, &tree->nodes[i], true) > most_ns / 20)
            add_sufferer(evidence, frame, &tree->nodes[i], true, list);
}

/*
 * An ancestor breaks a rule whenever its descendant does, and is no further victim unless its own tasks waited. One
 * that breaks it alone stands for those that waited beneath it, unless a user's rule asked about it.
 */
static void list_sufferers(const Evidence *evidence, const Rule *rule, const Frame *frame, Sufferers *list) {
    for (Name name = 1; name < names_count(&evidence->paths); name++) {
        const char *path = names_text(&evidence->paths, name);
        const CgroupNode *node = cgroup_tree_find(&frame->tree, path);
        if (rule->field == FIELD_STARVING)
            list->items[list->n_items++] = starving_sufferer(evidence->sum, path);
        else if (node && has_descendant_among(&evidence->paths, name)) {
            if (waited_ns(frame, node, true) > waited_ns(frame, node, false) / 4)
                add_sufferer(evidence, frame, node, true, list);
        } else if (node && rule->built_in)
            list_longest_waiters(evidence, frame, node, list);
        else if (node)
            add_sufferer(evidence, frame, node, false, list);
    }
    if (list->n_items == 0 && !*rule->cgroup)
        list_longest_waiters(evidence, frame, NULL, list);
}

static int compare_sufferers(const void *left, const void *right) {
    const Sufferer *a = left, *b = right;
    if (a->is_newcomer != b->is_newcomer)
        return COMPARE(a->is_newcomer, b->is_newcomer);
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : strcmp(a->path, b->path);
}

static int causes_of(const Epoch *epoch, const Sufferer *sufferer, bool firing, Causes *ret, Error *error) {
    int r = blame_causes(epoch, (Scope){{&sufferer->path, 1}, sufferer->own_tasks_only}, ret, error);
    if (r < 0 || !firing)
        return r;
    CauseKind kind = !sufferer->culprit                               ? CAUSE_UNATTRIBUTED
                     : strcmp(sufferer->culprit, sufferer->path) == 0 ? CAUSE_SELF
                                                                      : CAUSE_NEIGHBOUR;
    return causes_add(ret, kind, sufferer->culprit, sufferer->starving_ns, error);
}

static int describe_waiting(Buffer *text, const Epoch *epoch, const CgroupTree *tree, const Sufferer *first,
                            const Causes *causes) {
    const char *name = tree_name_of(tree, first->path);
    if (first->starving_ns > 0)
        return buffer_printf(text, "a task of %s waited %s without running%s%s", name,
                             amount_format(first->starving_ns).text, first->culprit ? ", behind " : "",
                             first->culprit ? tree_name_of(tree, first->culprit) : "");

    uint64_t ns = causes->run_delay_ns - causes->by_kind[CAUSE_ASLEEP];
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

int evidence_add_json(const Evidence *evidence, const Rule *rule, double peak, bool firing, size_t limit,
                      JsonWriter *json, Error *error) {
    const Epoch *epoch = evidence->sum;
    CLEANUP(frame_clear) Frame frame = {0};
    const CgroupTree *tree = &frame.tree;
    int r = frame_build(&frame, epoch, SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_CGROUP_INFO), error);
    if (r < 0)
        return r;
    AUTO_FREE Sufferer *items = calloc(tree->n_nodes + names_count(&evidence->paths), sizeof *items);
    if (!items)
        return error_no_memory(error);
    Sufferers list = {items};
    list_sufferers(evidence, rule, &frame, &list);
    ARRAY_SORT(items, list.n_items, compare_sufferers);

    CLEANUP(buffer_clear) Buffer summary = {0};
    if (list.n_items == 0 && summarise(&summary, epoch, tree, rule, peak, &list, NULL) < 0)
        return error_no_memory(error);
    json_open_array(json, "victims");
    for (size_t i = 0; i < MIN(list.n_items, limit); i++) {
        CLEANUP(causes_clear) Causes causes = {0};
        r = causes_of(epoch, &items[i], firing, &causes, error);
        if (r < 0)
            return r;
        if (i == 0 && summarise(&summary, epoch, tree, rule, peak, &list, &causes) < 0)
            return error_no_memory(error);
        json_open_object(json, NULL);
        tree_add_name_json(tree, items[i].path, json);
        causes_add_json(&causes, tree, MIN(limit, (size_t)CAUSE_LIMIT), json);
        json_add_measured(json, "starving_ns", items[i].starving_ns > 0, items[i].starving_ns);
        json_close(json);
    }
    json_close(json);
    json_add_u64(json, "n_victims", list.n_items);
    json_add_u64(json, "covered_ns", epoch->header.covered_ns);
    json_add_string(json, "summary", summary.data);
    return 0;
}
