#include "report/why/profile-hottest.h"

#include <string.h>

#include "analysis/blame-tasks.h"

#define WHOLE_WEIGHT 0x1p60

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

/* Which of the tasks a row is of; -1 if it does not count. */
static ptrdiff_t task_of_row(const Epoch *epoch, size_t row, Scope scope, const TaskShares *tasks) {
    const Table *profile = &epoch->tables[SECTION_PROFILE];
    const uint32_t *keys = table_keys(profile, row);
    if (table_values(profile, row)[PROFILE_SAMPLES] == 0 ||
        !scope_covers(scope, epoch_text(epoch, keys[PROFILE_KEY_CGROUP])))
        return -1;
    for (size_t i = 0; tasks && i < tasks->n; i++)
        if (thread_name_covers(tasks->items[i].thread, epoch_text(epoch, keys[PROFILE_KEY_COMM])))
            return (ptrdiff_t)i;
    return tasks ? -1 : 0;
}

int profile_hottest(const Epoch *epoch, Scope scope, const TaskShares *tasks, HotFunction *ret, size_t limit) {
    const Table *profile = &epoch->tables[SECTION_PROFILE];
    AUTO_FREE double *samples_of_task = calloc(tasks ? tasks->n + 1 : 1, sizeof *samples_of_task);
    AUTO_FREE ptrdiff_t *task_of = calloc(profile->n_rows + 1, sizeof *task_of);
    if (!samples_of_task || !task_of)
        return -ENOMEM;
    for (size_t row = 0; row < profile->n_rows; row++)
        if ((task_of[row] = task_of_row(epoch, row, scope, tasks)) >= 0)
            samples_of_task[task_of[row]] += (double)table_values(profile, row)[PROFILE_SAMPLES];

    /* A thread that was never sampled keeps its part of the whole. */
    double total_ns = 0;
    for (size_t i = 0; tasks && i < tasks->n; i++)
        total_ns += (double)tasks->items[i].ns;
    CLEANUP(table_clear) Table functions = {.schema = &functions_schema};
    for (size_t row = 0; row < profile->n_rows; row++) {
        const uint32_t *keys = table_keys(profile, row);
        if (task_of[row] < 0 || strcmp(epoch_text(epoch, keys[PROFILE_KEY_DSO]), PROFILE_OTHER) == 0)
            continue;
        uint64_t samples = table_values(profile, row)[PROFILE_SAMPLES];
        double share = (double)samples / samples_of_task[task_of[row]] *
                       (tasks ? (double)tasks->items[task_of[row]].ns / total_ns : 1);
        if (table_merge_row(&functions, KEYS(keys[PROFILE_KEY_DSO], keys[PROFILE_KEY_SYMBOL]),
                            (uint64_t[]){samples, (uint64_t)(share * WHOLE_WEIGHT)}) < 0)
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
