#include "model/section-profile.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "model/table-fold.h"

/* The first value counts samples or entries, which unlike periods can be compared across events. */
static double weigh_row(const Table *table, size_t row, const void *context) {
    (void)context;
    uint64_t count = table_values(table, row)[0];
    bool is_event_row = count == 0 && table_keys(table, row)[PROFILE_KEY_COMM] == NAME_EMPTY;
    return is_event_row ? INFINITY : (double)count;
}

static int bound_section(Epoch *epoch, Section section) {
    static const size_t steps[] = {PROFILE_KEY_COMM, PROFILE_KEY_CGROUP};
    return section_fold_lightest(epoch, section, &(Folding){PROFILE_ROW_LIMIT, steps, N_ELEMENTS(steps), weigh_row});
}

static int bound_profile(Epoch *epoch) {
    return bound_section(epoch, SECTION_PROFILE);
}

static int bound_branches(Epoch *epoch) {
    return bound_section(epoch, SECTION_BRANCHES);
}

static const KeyColumn profile_keys[N_PROFILE_KEYS] = {
    {"event", KEY_NAME, 1}, {"event_code", KEY_NAME, 2}, {"cgroup", KEY_CGROUP, 3}, {"comm", KEY_NAME, 4},
    {"dso", KEY_NAME, 5},   {"symbol", KEY_NAME, 6},     {"level", KEY_NUMBER, 7},  {"build_id", KEY_NAME, 8},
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

Word address_symbol(uint64_t address) {
    return word_format("0x%016" PRIx64, address);
}

bool symbol_is_address(const char *symbol, uint64_t *ret_address) {
    if (strncmp(symbol, "0x", 2) != 0 || strspn(symbol + 2, "0123456789abcdef") != 16 || symbol[18])
        return false;
    *ret_address = strtoull(symbol, NULL, 16);
    return true;
}

bool symbol_is_named(const char *symbol) {
    return strcmp(symbol, PROFILE_UNKNOWN) != 0 && !symbol_is_address(symbol, &(uint64_t){0});
}
