#include "analysis/profile-hottest.h"

#include <string.h>

#include "analysis/blame-tasks.h"

#define WHOLE_WEIGHT 0x1p60
#define HOT_PATH_SHARE 0.25
/* The innermost, so that a record stays small. */
#define JSON_FRAME_LIMIT 32

static const KeyColumn function_keys[] = {{"dso", KEY_NAME}, {"symbol", KEY_NAME}};
static const ValueColumn function_values[] = {{"samples", MERGE_SUM}, {"weight", MERGE_SUM}};
static const Schema functions_schema = {SCHEMA_COLUMNS(function_keys, function_values)};

/* Keeps the list sorted, and at most `limit` long. Returns its new length. */
static size_t rank(HotFunction *list, size_t n, size_t limit, HotFunction function) {
    size_t at = n;
    for (; at > 0 && list[at - 1].percent < function.percent; at--)
        if (at < limit)
            list[at] = list[at - 1];
    if (at < limit)
        list[at] = function;
    return MIN(n + 1, limit);
}

/* What a name of the epoch is as a cgroup and as a command. Rows far outnumber names. */
typedef struct Verdict {
    bool knows_cgroup;
    bool is_in_scope;
    bool knows_task;
    int task;
} Verdict;

static int task_named(const TaskShares *tasks, const char *comm) {
    for (size_t i = 0; i < tasks->n; i++)
        if (thread_name_covers(tasks->items[i].thread, comm))
            return (int)i;
    return -1;
}

/* Which of the tasks a row is of; -1 if it does not count. */
static int task_of_row(const Epoch *epoch, const uint32_t *keys, Scope scope, const TaskShares *tasks,
                       Verdict *verdicts) {
    Verdict *cgroup = &verdicts[keys[PROFILE_KEY_CGROUP]], *comm = &verdicts[keys[PROFILE_KEY_COMM]];
    if (!cgroup->knows_cgroup)
        cgroup->is_in_scope = scope_covers(scope, epoch_text(epoch, keys[PROFILE_KEY_CGROUP]));
    cgroup->knows_cgroup = true;
    if (!cgroup->is_in_scope || !tasks)
        return cgroup->is_in_scope ? 0 : -1;
    if (!comm->knows_task)
        comm->task = task_named(tasks, epoch_text(epoch, keys[PROFILE_KEY_COMM]));
    comm->knows_task = true;
    return comm->task;
}

/* Each row's share of the whole, for a section with SECTION_PROFILE's keys; NULL without memory. */
static double *share_rows(const Epoch *epoch, Section section, Scope scope, const TaskShares *tasks) {
    const Table *profile = &epoch->tables[section];
    AUTO_FREE double *samples_of_task = calloc(tasks ? tasks->n + 1 : 1, sizeof *samples_of_task);
    AUTO_FREE int *task_of = calloc(profile->n_rows + 1, sizeof *task_of);
    AUTO_FREE Verdict *verdicts = calloc(names_count(&epoch->names), sizeof *verdicts);
    AUTO_FREE double *shares = calloc(profile->n_rows + 1, sizeof *shares);
    if (!samples_of_task || !task_of || !verdicts || !shares)
        return NULL;
    for (size_t row = 0; row < profile->n_rows; row++) {
        uint64_t samples = table_values(profile, row)[PROFILE_SAMPLES];
        task_of[row] = samples > 0 ? task_of_row(epoch, table_keys(profile, row), scope, tasks, verdicts) : -1;
        if (task_of[row] >= 0)
            samples_of_task[task_of[row]] += (double)samples;
    }

    /* A thread that was never sampled keeps its part of the whole. */
    double total_ns = 0;
    for (size_t i = 0; tasks && i < tasks->n; i++)
        total_ns += (double)tasks->items[i].ns;
    for (size_t row = 0; row < profile->n_rows; row++)
        if (task_of[row] >= 0)
            shares[row] = (double)table_values(profile, row)[PROFILE_SAMPLES] / samples_of_task[task_of[row]] *
                          (tasks ? (double)tasks->items[task_of[row]].ns / total_ns : 1);
    return TAKE_PTR(shares);
}

int profile_hottest(const Epoch *epoch, Scope scope, const TaskShares *tasks, HotFunction *ret, size_t limit) {
    const Table *profile = &epoch->tables[SECTION_PROFILE];
    AUTO_FREE double *shares = share_rows(epoch, SECTION_PROFILE, scope, tasks);
    if (!shares)
        return -ENOMEM;
    CLEANUP(table_clear) Table functions = {.schema = &functions_schema};
    for (size_t row = 0; row < profile->n_rows; row++) {
        const uint32_t *keys = table_keys(profile, row);
        if (!(shares[row] > 0) || strcmp(epoch_text(epoch, keys[PROFILE_KEY_DSO]), PROFILE_OTHER) == 0)
            continue;
        uint64_t samples = table_values(profile, row)[PROFILE_SAMPLES];
        if (table_merge_row(&functions, KEYS(keys[PROFILE_KEY_DSO], keys[PROFILE_KEY_SYMBOL]),
                            (uint64_t[]){samples, (uint64_t)(shares[row] * WHOLE_WEIGHT)}) < 0)
            return -ENOMEM;
    }

    size_t n = 0;
    for (size_t row = 0; row < functions.n_rows; row++) {
        const uint32_t *keys = table_keys(&functions, row);
        const uint64_t *values = table_values(&functions, row);
        n = rank(ret, n, limit,
                 (HotFunction){epoch_text(epoch, keys[0]), epoch_text(epoch, keys[1]), values[0],
                               100 * (double)values[1] / WHOLE_WEIGHT});
    }
    return (int)n;
}

void hot_path_clear(HotPath *path) {
    call_paths_clear(&path->paths);
    free(path->labels.items);
    *path = (HotPath){0};
}

static int hot_path_find(const Epoch *epoch, Scope scope, const TaskShares *tasks, HotPath *ret) {
    const Table *stacks = &epoch->tables[SECTION_STACKS];
    AUTO_FREE double *factors = share_rows(epoch, SECTION_STACKS, scope, tasks);
    for (size_t row = 0; factors && row < stacks->n_rows; row++)
        factors[row] =
            factors[row] > 0 ? factors[row] / (double)MAX(table_values(stacks, row)[STACK_PERIOD], UINT64_C(1)) : 0;
    if (!factors || call_paths_add(&ret->paths, epoch, CURRENT, factors, NULL) < 0)
        return -ENOMEM;
    /* The members of a pool have one path, whatever their names. Samples that stand for many are no evidence. */
    for (size_t i = 0; i < ret->paths.paths.n; i++) {
        CallPath *path = &ret->paths.paths.items[i];
        path->first++;
        path->n_steps--;
        path->weights.samples[CURRENT] = (double)table_values(stacks, path->row)[STACK_TAKEN];
    }

    CLEANUP(bundles_clear) Bundles next = {0};
    for (Bundle bundle = bundle_of(ret->paths.paths.items, ret->paths.paths.n);; bundle = next.items[0]) {
        if (bundle_split(&ret->paths, &bundle, &next) < 0)
            return -ENOMEM;
        bundles_sort_heaviest_first(&next);
        if (next.n == 0 || next.items->weights.period[CURRENT] < HOT_PATH_SHARE ||
            next.items->weights.samples[CURRENT] < FEWEST_SAMPLES ||
            strcmp(next.items->frame->label, PROFILE_OTHER) == 0)
            break;
        if (ARRAY_APPEND(ret->labels, next.items->frame->label) < 0)
            return -ENOMEM;
        ret->n_user_frames += next.items->frame->level != CODE_KERNEL;
        ret->percent = 100 * next.items->weights.period[CURRENT];
    }
    ret->labels.n = ret->labels.n > 1 ? ret->labels.n : 0;
    return 0;
}

int hot_path_of_cause(const Epoch *epoch, const Causes *causes, const Cause *cause, HotPath *ret) {
    const char *path = cause ? cause->mostly ?: cause->path : NULL;
    if (!path || !cgroup_is_real(path))
        return 0;
    /* A limit holds all that lies beneath it, while a CPU is held by a cgroup's own task. */
    bool is_held = cause->kind != CAUSE_THROTTLED;
    bool own = is_held && !cause->group && (cause->kind == CAUSE_NEIGHBOUR || cause->mostly);
    return hot_path_find(epoch, (Scope){{&path, 1}, own}, is_held && causes->knows_tasks ? &cause->tasks : NULL, ret);
}

void hot_path_add_json(const HotPath *path, JsonWriter *json) {
    if (path->labels.n == 0) {
        json_add_null(json, "call_path");
        return;
    }
    json_open_object(json, "call_path");
    json_open_array(json, "frames");
    for (size_t i = path->labels.n - MIN(path->labels.n, (size_t)JSON_FRAME_LIMIT); i < path->labels.n; i++)
        json_add_string(json, NULL, path->labels.items[i]);
    json_close(json);
    json_add_double(json, "percent", path->percent);
    json_close(json);
}
