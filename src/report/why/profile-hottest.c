#include "report/why/profile-hottest.h"

#include <string.h>

static const KeyColumn function_keys[] = {{"dso", KEY_NAME}, {"symbol", KEY_NAME}};
static const ValueColumn function_values[] = {{"samples", MERGE_SUM}};
static const Schema functions_schema = {SCHEMA_COLUMNS(function_keys, function_values)};

/* Keeps the list sorted, and at most `limit` long. Returns its new length. */
static size_t rank(HotFunction *list, size_t n, size_t limit, HotFunction function) {
    size_t at = n;
    for (; at > 0 && list[at - 1].samples < function.samples; at--)
        if (at < limit)
            list[at] = list[at - 1];
    if (at < limit)
        list[at] = function;
    return MIN(n + 1, limit);
}

int profile_hottest(const Epoch *epoch, const char *cgroup, bool with_descendants, HotFunction *ret, size_t limit) {
    const Table *profile = &epoch->tables[SECTION_PROFILE];
    CLEANUP(table_clear) Table functions = {.schema = &functions_schema};
    double total = 0;
    for (size_t row = 0; row < profile->n_rows; row++) {
        const uint32_t *keys = table_keys(profile, row);
        const uint64_t *samples = &table_values(profile, row)[PROFILE_SAMPLES];
        const char *path = epoch_text(epoch, keys[PROFILE_KEY_CGROUP]);
        if (*samples == 0 || !(with_descendants ? cgroup_path_within(path, cgroup) : strcmp(path, cgroup) == 0))
            continue;
        total += (double)*samples;
        if (strcmp(epoch_text(epoch, keys[PROFILE_KEY_DSO]), PROFILE_OTHER) != 0 &&
            table_merge_row(&functions, KEYS(keys[PROFILE_KEY_DSO], keys[PROFILE_KEY_SYMBOL]), samples) < 0)
            return -ENOMEM;
    }

    size_t n = 0;
    for (size_t row = 0; row < functions.n_rows; row++) {
        const uint32_t *keys = table_keys(&functions, row);
        uint64_t samples = *table_values(&functions, row);
        n = rank(ret, n, limit,
                 (HotFunction){epoch_text(epoch, keys[0]), epoch_text(epoch, keys[1]), samples,
                               100 * (double)samples / total});
    }
    return (int)n;
}
