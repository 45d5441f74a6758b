#include "analysis/blame-tasks.h"

#include <math.h>
#include <string.h>

#include "analysis/blame-groups.h"
#include "base/text.h"
#include "bpf/threads-shared.h"
#include "model/section-threads.h"

#define TASKS_IN_LIST 10

/* The lists are numbered as the causes are, and that of the waiters comes last. */
enum {
    SHARE_KEY_LIST,
    SHARE_KEY_PROCESS,
    SHARE_KEY_THREAD,
    SHARE_KEY_POLICY,
};
static const KeyColumn four_keys[4];
static const ValueColumn one_sum[1];
static const Schema sums_schema = {SCHEMA_COLUMNS(four_keys, one_sum)};

typedef struct Search {
    const Frame *frame;
    Scope scope;
    Causes *causes;
    Table cause_numbers; /* by kind and path, plus 1 */
    Table shares;
    Table pairs; /* by the process and thread of the waiter, then of the culprit */
} Search;

static void search_clear(Search *search) {
    table_clear(&search->cause_numbers);
    table_clear(&search->shares);
    table_clear(&search->pairs);
}

static int index_causes(Search *search) {
    for (size_t i = 0; i < search->causes->n_items; i++) {
        const Cause *cause = &search->causes->items[i];
        Name name;
        if (cause->path && !cause_is_neighbour_group(cause) &&
            names_find(&search->frame->epoch->names, cause->path, &name) &&
            table_merge_row(&search->cause_numbers, KEYS(cause->kind, name, 0, 0), &(uint64_t){i + 1}) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* The cause that a row's time is part of, or NULL. */
static const Cause *cause_of_row(const Search *search, const uint32_t *keys) {
    const Epoch *epoch = search->frame->epoch;
    const Causes *causes = search->causes;
    const char *path = epoch_text(epoch, keys[THREADS_KEY_CULPRIT]);
    const char *const *within = scope_holding(search->scope, path);
    if (within && cgroup_is_real(*within)) {
        for (const Cause *cause = causes->items; cause < causes->items + causes->n_items; cause++)
            if (cause->kind == CAUSE_SELF && strcmp(cause->path, *within) == 0)
                return cause;
        return NULL;
    }
    bool is_self = search->scope.cgroups.n_paths == 0 && keys[THREADS_KEY_CULPRIT] == keys[THREADS_KEY_VICTIM] &&
                   cgroup_is_real(path);
    const uint64_t *number =
        table_find(&search->cause_numbers, KEYS(cause_kind(BLAME_HELD, is_self), keys[THREADS_KEY_CULPRIT], 0, 0));
    if (number || is_self)
        return number ? &causes->items[*number - 1] : NULL;
    const CgroupTree *tree = &search->frame->tree;
    return causes_group_of(causes, tree, path, cgroup_tree_place(tree, path).workload);
}

static int add_row(Search *search, const uint32_t *keys, const uint64_t *ns) {
    const Causes *causes = search->causes;
    Name waiter_process = keys[THREADS_KEY_VICTIM_PROCESS], waiter = keys[THREADS_KEY_VICTIM_THREAD];
    Name process = keys[THREADS_KEY_CULPRIT_PROCESS], thread = keys[THREADS_KEY_CULPRIT_THREAD];
    if (table_merge_row(&search->shares, KEYS((uint32_t)causes->n_items, waiter_process, waiter, NAME_EMPTY), ns) < 0)
        return -ENOMEM;
    if (keys[THREADS_KEY_KIND] != BLAME_HELD)
        return 0;
    const Cause *cause = cause_of_row(search, keys);
    if (cause &&
        table_merge_row(&search->shares,
                        KEYS((uint32_t)(cause - causes->items), process, thread, keys[THREADS_KEY_POLICY]), ns) < 0)
        return -ENOMEM;
    return table_merge_row(&search->pairs, KEYS(waiter_process, waiter, process, thread), ns);
}

static int add_rows(Search *search) {
    const Epoch *epoch = search->frame->epoch;
    const Table *table = &epoch->tables[SECTION_THREADS];
    /* Rows far outnumber names. 1 is within the scope, and -1 outside. */
    AUTO_FREE int8_t *sides = calloc(names_count(&epoch->names), sizeof *sides);
    if (!sides)
        return -ENOMEM;
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        int8_t *side = &sides[keys[THREADS_KEY_VICTIM]];
        if (!*side)
            *side = scope_covers(search->scope, epoch_text(epoch, keys[THREADS_KEY_VICTIM])) ? 1 : -1;
        if (*side > 0 && add_row(search, keys, table_values(table, row)) < 0)
            return -ENOMEM;
    }
    return 0;
}

static bool has_name(const Epoch *epoch, Name thread) {
    return strcmp(epoch_text(epoch, thread), THREAD_OTHER) != 0;
}

static void find_main_culprit(const Search *search, const uint32_t *waiter, TaskShare *share) {
    const Epoch *epoch = search->frame->epoch;
    for (size_t row = 0; row < search->pairs.n_rows; row++) {
        const uint32_t *keys = table_keys(&search->pairs, row);
        double part = (double)*table_values(&search->pairs, row) / (double)share->ns;
        if (keys[0] == waiter[SHARE_KEY_PROCESS] && keys[1] == waiter[SHARE_KEY_THREAD] &&
            part > share->culprit_share && has_name(epoch, keys[3])) {
            share->culprit_process = epoch_text(epoch, keys[2]);
            share->culprit_thread = epoch_text(epoch, keys[3]);
            share->culprit_share = part;
        }
    }
}

static int compare_shares(const void *left, const void *right, void *table) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return COMPARE(table_keys(table, a)[SHARE_KEY_LIST], table_keys(table, b)[SHARE_KEY_LIST])
               ?: COMPARE(*table_values(table, b), *table_values(table, a)) ?: COMPARE(a, b);
}

/* Of the rows of one list. Returns how many it wrote. */
static size_t make_list(const Search *search, const size_t *rows, size_t n_rows, TaskShare *ret) {
    const Epoch *epoch = search->frame->epoch;
    Causes *causes = search->causes;
    size_t list = table_keys(&search->shares, *rows)[SHARE_KEY_LIST], n = 0;
    bool of_waiters = list == causes->n_items;
    double total_ns = (double)(of_waiters ? causes_waited_ns(causes) : causes->items[list].ns), estimate_ns = 1;
    for (size_t i = 0; i < n_rows; i++)
        estimate_ns += (double)*table_values(&search->shares, rows[i]);

    for (size_t i = 0; i < n_rows && n < TASKS_IN_LIST; i++) {
        const uint32_t *keys = table_keys(&search->shares, rows[i]);
        TaskShare share = {epoch_text(epoch, keys[SHARE_KEY_PROCESS]), epoch_text(epoch, keys[SHARE_KEY_THREAD]),
                           *table_values(&search->shares, rows[i]),
                           keys[SHARE_KEY_POLICY] ? epoch_text(epoch, keys[SHARE_KEY_POLICY]) : NULL};
        if (of_waiters)
            find_main_culprit(search, keys, &share);
        if (estimate_ns - 1 > total_ns)
            share.ns = (uint64_t)fmin((double)share.ns * total_ns / estimate_ns, 0x1p63);
        if (share.ns > 0 && has_name(epoch, keys[SHARE_KEY_THREAD]))
            ret[n++] = share;
    }
    *(of_waiters ? &causes->waiters : &causes->items[list].tasks) = (TaskShares){ret, n};
    return n;
}

static int make_lists(Search *search) {
    Table *shares = &search->shares;
    AUTO_FREE size_t *order = calloc(shares->n_rows + 1, sizeof *order);
    TaskShare *next = search->causes->tasks = calloc(shares->n_rows + 1, sizeof *next);
    if (!order || !next)
        return -ENOMEM;
    for (size_t row = 0; row < shares->n_rows; row++)
        order[row] = row;
    qsort_r(order, shares->n_rows, sizeof *order, compare_shares, shares);
    for (size_t first = 0, end = 0; first < shares->n_rows; first = end) {
        while (end < shares->n_rows &&
               table_keys(shares, order[end])[SHARE_KEY_LIST] == table_keys(shares, order[first])[SHARE_KEY_LIST])
            end++;
        next += make_list(search, order + first, end - first, next);
    }
    return 0;
}

int causes_find_tasks(const Frame *frame, Scope scope, Causes *causes, Error *error) {
    causes->knows_tasks = epoch_measured(frame->epoch, SECTION_THREADS);
    if (!causes->knows_tasks || causes->n_items == 0)
        return 0;
    CLEANUP(search_clear) Search search = {frame, scope, causes, {&sums_schema}, {&sums_schema}, {&sums_schema}};
    return index_causes(&search) < 0 || add_rows(&search) < 0 || make_lists(&search) < 0 ? error_no_memory(error) : 0;
}

bool thread_name_covers(const char *folded, const char *name) {
    /* /proc adds what a worker last did, as in `kworker/3:1-events`. */
    const char *id = text_after(name, "kworker/") ? strchr(name, ':') : NULL;
    Word cut = word_format(
        "%.*s", (int)MIN(id ? (size_t)(id - name) + strcspn(id, "-+") : SIZE_MAX, (size_t)THREAD_NAME_SIZE), name);
    for (int is_own_name = 0; is_own_name <= 1; is_own_name++) {
        struct folded_name ours = {0};
        thread_name_fold(cut.text, is_own_name, &ours);
        if (strcmp(folded, ours.text) == 0)
            return true;
    }
    return strcmp(folded, name) == 0;
}
