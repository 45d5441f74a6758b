#include "model/section-profile.h"

#include <string.h>

typedef struct WeighedRow {
    uint64_t weight;
    size_t row;
} WeighedRow;

static int compare_heaviest_first(const void *a, const void *b) {
    const WeighedRow *left = a;
    const WeighedRow *right = b;
    return left->weight != right->weight ? COMPARE(right->weight, left->weight) : COMPARE(left->row, right->row);
}

/*
 * Copies the heaviest rows to `kept`, and merges the others into `folded`, having replaced every key from
 * `first_folded` on. Rows that have no name there to lose do not count towards the limit.
 */
static int fold_lightest(const Table *table, size_t first_folded, Name other, Table *kept, Table *folded) {
    const Schema *schema = table->schema;
    AUTO_FREE WeighedRow *order = calloc(table->n_rows + 1, sizeof *order);
    if (!order)
        return -ENOMEM;
    /* The first value counts samples or entries, which unlike periods can be compared across events. */
    for (size_t row = 0; row < table->n_rows; row++)
        order[row] = (WeighedRow){table_values(table, row)[0], row};
    qsort(order, table->n_rows, sizeof *order, compare_heaviest_first);

    size_t n_kept = 0;
    for (size_t i = 0; i < table->n_rows; i++) {
        uint32_t keys[TABLE_KEY_LIMIT] = {0};
        memcpy(keys, table_keys(table, order[i].row), schema->n_keys * sizeof *keys);
        bool is_event_row = order[i].weight == 0 && keys[PROFILE_KEY_COMM] == NAME_EMPTY;
        bool keep = is_event_row || (keys[first_folded] != other && n_kept++ < PROFILE_ROW_LIMIT);
        for (size_t key = first_folded; !keep && key < schema->n_keys; key++)
            keys[key] = key_is_name(schema->keys[key].kind) ? other : 0;
        if (table_merge_row(keep ? kept : folded, keys, table_values(table, order[i].row)) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int bound_section(Epoch *epoch, Section section) {
    Table *table = &epoch->tables[section];
    if (table->n_rows <= PROFILE_ROW_LIMIT)
        return 0;

    Name other;
    CLEANUP(table_clear) Table bounded = {.schema = table->schema};
    CLEANUP(table_clear) Table by_cgroup = {.schema = table->schema};
    if (names_add(&epoch->names, PROFILE_OTHER, &other) < 0 ||
        fold_lightest(table, PROFILE_KEY_COMM, other, &bounded, &by_cgroup) < 0 ||
        fold_lightest(&by_cgroup, PROFILE_KEY_CGROUP, other, &bounded, &bounded) < 0)
        return -ENOMEM;
    table_swap_rows(table, &bounded);
    return 0;
}

static int bound_profile(Epoch *epoch) {
    return bound_section(epoch, SECTION_PROFILE);
}

static int bound_branches(Epoch *epoch) {
    return bound_section(epoch, SECTION_BRANCHES);
}

static const KeyColumn profile_keys[N_PROFILE_KEYS] = {
    {"event", KEY_NAME, 1}, {"event_code", KEY_NAME, 2}, {"cgroup", KEY_CGROUP, 3}, {"comm", KEY_NAME, 4},
    {"dso", KEY_NAME, 5},   {"symbol", KEY_NAME, 6},     {"level", KEY_NUMBER, 7},
};
static const ValueColumn profile_values[N_PROFILE_VALUES] = {
    {"samples", MERGE_SUM, 1}, {"period", MERGE_SUM, 2}, {"lost", MERGE_SUM, 3}};
const Schema profile_schema = {.name = "profile", SCHEMA_COLUMNS(profile_keys, profile_values), .bound = bound_profile};

static const KeyColumn branch_keys[N_BRANCH_KEYS] = {
    {"event", KEY_NAME, 1},          {"event_code", KEY_NAME, 2},   {"cgroup", KEY_CGROUP, 3},
    {"comm", KEY_NAME, 4},           {"dso_from", KEY_NAME, 5},     {"symbol_from", KEY_NAME, 6},
    {"level_from", KEY_NUMBER, 7},   {"dso_to", KEY_NAME, 8},       {"symbol_to", KEY_NAME, 9},
    {"level_to", KEY_NUMBER, 10},    {"flags", KEY_NUMBER, 11},     {"cycles", KEY_NUMBER, 12},
    {"block_start", KEY_NUMBER, 13}, {"block_end", KEY_NUMBER, 14}, {"start_line", KEY_NAME, 15},
    {"end_line", KEY_NAME, 16},
};
static const ValueColumn branch_values[N_BRANCH_VALUES] = {
    {"entries", MERGE_SUM, 1}, {"total_cycles", MERGE_SUM, 2}, {"untimed", MERGE_SUM, 3}};
const Schema branches_schema = {
    .name = "branches", SCHEMA_COLUMNS(branch_keys, branch_values), .bound = bound_branches};

int profile_add_event(Epoch *epoch, Name event, Name code, uint64_t n_lost) {
    return table_merge_row(&epoch->tables[SECTION_PROFILE], (const uint32_t[N_PROFILE_KEYS]){event, code},
                           (const uint64_t[N_PROFILE_VALUES]){[PROFILE_LOST] = n_lost});
}
