#include "model/section-stacks.h"

#include <string.h>

#include "model/section-facts.h"

typedef struct Ranked {
    uint64_t samples; /* with its callees' */
    uint32_t depth;
    uint32_t row;
} Ranked;

/* A caller always comes before its callees. */
static int compare_ranked(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    return COMPARE(b->samples, a->samples) ?: COMPARE(a->depth, b->depth) ?: COMPARE(a->row, b->row);
}

static int choose_rows(const Table *table, Name other, bool *ret_kept) {
    AUTO_FREE Ranked *ranked = calloc(table->n_rows, sizeof *ranked);
    if (!ranked)
        return -ENOMEM;
    for (uint32_t row = 0; row < table->n_rows; row++) {
        uint32_t caller = table_keys(table, row)[STACK_KEY_CALLER];
        ranked[row] = (Ranked){table_values(table, row)[STACK_SAMPLES], caller ? ranked[caller - 1].depth + 1 : 0, row};
    }
    for (size_t row = table->n_rows; row-- > 0;) {
        uint32_t caller = table_keys(table, row)[STACK_KEY_CALLER];
        if (caller)
            sum_add(&ranked[caller - 1].samples, ranked[row].samples);
    }
    qsort(ranked, table->n_rows, sizeof *ranked, compare_ranked);
    for (size_t i = 0, n_kept = 0; i < table->n_rows && n_kept < STACK_ROW_LIMIT; i++) {
        const uint32_t *keys = table_keys(table, ranked[i].row);
        ret_kept[ranked[i].row] =
            keys[PROFILE_KEY_DSO] != other && (!keys[STACK_KEY_CALLER] || ret_kept[keys[STACK_KEY_CALLER] - 1]);
        n_kept += ret_kept[ranked[i].row];
    }
    return 0;
}

static int bound_stacks(Epoch *epoch) {
    Table *table = &epoch->tables[SECTION_STACKS];
    if (table->n_rows <= STACK_ROW_LIMIT)
        return 0;
    Name other;
    AUTO_FREE bool *kept = calloc(table->n_rows, sizeof *kept);
    if (!kept || names_add(&epoch->names, PROFILE_OTHER, &other) < 0 || choose_rows(table, other, kept) < 0)
        return -ENOMEM;

    CLEANUP(table_clear) Table bounded = {.schema = table->schema};
    CLEANUP(row_copier_clear) RowCopier copier = {&bounded};
    AUTO_FREE uint32_t *kept_callers = calloc(table->n_rows, sizeof *kept_callers);
    for (size_t row = 0; kept_callers && row < table->n_rows; row++) {
        uint32_t keys[N_STACK_KEYS];
        memcpy(keys, table_keys(table, row), sizeof keys);
        uint32_t caller = keys[STACK_KEY_CALLER];
        keys[STACK_KEY_CALLER] = kept_callers[row] = !caller || kept[caller - 1] ? caller : kept_callers[caller - 1];
        if (!kept[row]) {
            keys[PROFILE_KEY_COMM] = keys[STACK_KEY_CALLER] ? keys[PROFILE_KEY_COMM] : other;
            keys[PROFILE_KEY_DSO] = keys[PROFILE_KEY_SYMBOL] = other;
            keys[PROFILE_KEY_LEVEL] = keys[PROFILE_KEY_BUILD_ID] = 0;
        }
        if (row_copier_merge(&copier, keys, table_values(table, row)) < 0)
            return -ENOMEM;
    }
    if (!kept_callers)
        return -ENOMEM;
    table_swap_rows(table, &bounded);
    return 0;
}

static const KeyColumn stack_keys[N_STACK_KEYS] = {
    {"event", KEY_NAME, 1},   {"event_code", KEY_NAME, 2}, {"cgroup", KEY_CGROUP, 3},
    {"comm", KEY_NAME, 4},    {"dso", KEY_NAME, 5},        {"symbol", KEY_NAME, 6},
    {"level", KEY_NUMBER, 7}, {"build_id", KEY_NAME, 8},   {"caller", KEY_PARENT, 9},
};
static const ValueColumn stack_values[N_STACK_VALUES] = {
    {"samples", MERGE_SUM, 1}, {"period", MERGE_SUM, 2}, {"taken", MERGE_SUM, 3}};
const Schema stacks_schema = {.name = "stacks", SCHEMA_COLUMNS(stack_keys, stack_values), .bound = bound_stacks};

size_t stack_rows(const Table *stacks, size_t row, uint32_t ret_rows[STACK_DEPTH_LIMIT]) {
    size_t n = 0;
    for (uint32_t next = (uint32_t)row + 1; next && n < STACK_DEPTH_LIMIT;
         next = table_keys(stacks, next - 1)[STACK_KEY_CALLER])
        ret_rows[n++] = next - 1;
    return n;
}

const char *stacks_unmeasured(const Epoch *epoch) {
    if (epoch_measured(epoch, SECTION_STACKS))
        return NULL;
    return facts_unavailable(epoch, STACKS_SOURCE) ?: facts_unavailable(epoch, "profile")
        ?: "they take `perf record -g`, or a daemon later than 0.1.0";
}
