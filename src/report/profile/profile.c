#include "report/profile/profile.h"

#include <string.h>

#include "base/array.h"

#define NO_TABLE UINT32_MAX
#define UNPAIRED (UINT32_MAX - 1)

static const uint32_t blank_keys[2 + 2 * N_SORT_KEYS] = {NO_BLOCK, NO_BLOCK};
static const ProfileFigures blank_figures[PROFILE_SIDE_LIMIT];
const ProfileRow profile_blank_row = {(const RowKeys *)blank_keys, blank_figures};

/* One epoch, while its rows are being added. The arrays are indexed by its Names. */
typedef struct Side {
    const Epoch *epoch;
    size_t index;
    uint32_t *table_of_event;
    Name *renamed;
} Side;

static void side_clear(Side *side) {
    free(side->table_of_event);
    free(side->renamed);
}

static void profile_table_clear(ProfileTable *table) {
    table_clear(&table->grouped);
    free(table->rows);
}

void profile_clear(Profile *profile) {
    for (size_t i = 0; i < profile->n_tables; i++)
        profile_table_clear(&profile->tables[i]);
    free(profile->tables);
    for (size_t side = 0; side < PROFILE_SIDE_LIMIT; side++)
        free(profile->rows_of_frames[side]);
    successors_clear(&profile->successors);
    names_clear(&profile->names);
}

static uint32_t claim_table(Profile *profile, size_t side, const char *event, const char *code) {
    for (uint32_t i = 0; i < profile->n_tables; i++) {
        ProfileTable *table = &profile->tables[i];
        if (!table->has_side[side] && (event ? strcmp(table->event, event) : strcmp(table->event_code, code)) == 0) {
            table->has_side[side] = true;
            return i;
        }
    }
    return UNPAIRED;
}

/* Events pair by name, and the rest by type and config, so that cycles:u meets cycles:ppp. */
static int pair_events(Profile *profile, Side *side, bool by_name) {
    const Table *source = &side->epoch->tables[SECTION_PROFILE];
    for (size_t row = 0; row < source->n_rows; row++) {
        const uint32_t *keys = table_keys(source, row);
        uint32_t *table = &side->table_of_event[keys[PROFILE_KEY_EVENT]];
        if (*table != (by_name ? NO_TABLE : UNPAIRED))
            continue;
        const char *event = epoch_text(side->epoch, keys[PROFILE_KEY_EVENT]);
        const char *code = epoch_text(side->epoch, keys[PROFILE_KEY_EVENT_CODE]);
        if (side->index > 0) {
            *table = claim_table(profile, side->index, by_name ? event : NULL, code);
            *table = *table == UNPAIRED && !by_name ? NO_TABLE : *table;
            continue;
        }
        if (profile->n_tables == PROFILE_EVENT_LIMIT)
            return -E2BIG;
        if (ARRAY_RESERVE(profile->tables, profile->capacity, profile->n_tables + 1) < 0)
            return -ENOMEM;
        *table = (uint32_t)profile->n_tables++;
        profile->tables[*table] = (ProfileTable){event, code, .has_side = {true}, .grouped.schema = &profile->schema};
    }
    return 0;
}

/* A name may itself hold commas, as C++ templates do, so the list is searched rather than split. */
static bool is_listed(const char *list, const char *name) {
    size_t length = strlen(name);
    for (const char *at = list; length > 0 && (at = strstr(at, name)); at++) {
        const char *before = at;
        while (before > list && before[-1] == ' ')
            before--;
        char after = at[length + strspn(at + length, " ")];
        if ((before == list || before[-1] == ',') && (after == ',' || after == '\0'))
            return true;
    }
    return false;
}

static bool passes(const char *list, const Epoch *epoch, Name name, Name other_name) {
    return !list || is_listed(list, epoch_text(epoch, name)) || is_listed(list, epoch_text(epoch, other_name));
}

static bool passes_filters(const ProfileQuery *query, const Epoch *epoch, const uint32_t *keys, bool has_target) {
    return passes(query->comms, epoch, keys[PROFILE_KEY_COMM], NAME_EMPTY) &&
           passes(query->dsos, epoch, keys[PROFILE_KEY_DSO], has_target ? keys[BRANCH_KEY_DSO_TO] : NAME_EMPTY) &&
           passes(query->symbols, epoch, keys[PROFILE_KEY_SYMBOL],
                  has_target ? keys[BRANCH_KEY_SYMBOL_TO] : NAME_EMPTY);
}

static void figures_add(ProfileFigures *into, const ProfileFigures *more) {
    sum_add(&into->samples, more->samples);
    sum_add(&into->period, more->period);
    sum_add(&into->own_samples, more->own_samples);
    sum_add(&into->own_period, more->own_period);
    sum_add(&into->n_taken, more->n_taken);
    sum_add(&into->cycles, more->cycles);
    sum_add(&into->untimed, more->untimed);
}

static int rename_into(Profile *profile, Side *side, Name *name) {
    if (!side->renamed[*name] && names_add(&profile->names, epoch_text(side->epoch, *name), &side->renamed[*name]) < 0)
        return -ENOMEM;
    *name = side->renamed[*name];
    return 0;
}

static int rename_program(Profile *profile, Side *side, Name *name) {
    const char *text = epoch_text(side->epoch, *name),
               *later = side->index == 0 ? successor_of(&profile->successors, text) : text;
    return later == text ? rename_into(profile, side, name) : names_add(&profile->names, later, name);
}

static int rename_cgroup(Profile *profile, Side *side, Name *name) {
    const CgroupSelection *cgroups = profile->query.cgroups;
    const CgroupNode *node = cgroups ? cgroup_tree_find(&cgroups->tree, epoch_text(side->epoch, *name)) : NULL;
    return node ? names_add(&profile->names, cgroup_latest(cgroups, node)->path, name)
                : rename_into(profile, side, name);
}

static int find_row(Profile *profile, Side *side, ProfileTable *table, const uint32_t *source_keys, bool is_block,
                    size_t *ret) {
    uint32_t keys[2 + 2 * N_SORT_KEYS] = {is_block ? source_keys[BRANCH_KEY_BLOCK_START] : NO_BLOCK,
                                          is_block ? source_keys[BRANCH_KEY_BLOCK_END] : NO_BLOCK};
    for (size_t i = 0; i < profile->query.keys.n_items; i++) {
        SortKey key = profile->query.keys.items[i];
        SortValue value = sort_key_value(key, source_keys);
        if ((key == SORT_CGROUP                    ? rename_cgroup
             : key == SORT_COMM || key == SORT_DSO ? rename_program
                                                   : rename_into)(profile, side, &value.name) < 0)
            return -ENOMEM;
        memcpy(&keys[2 + 2 * i], &value, sizeof value);
    }
    return table_upsert(&table->grouped, keys, ret);
}

static int add_row(Profile *profile, Side *side, ProfileTable *table, const uint32_t *source_keys,
                   const ProfileFigures *figures, bool is_block) {
    size_t row;
    if (find_row(profile, side, table, source_keys, is_block, &row) < 0)
        return -ENOMEM;
    ProfileFigures *sides = (ProfileFigures *)table_values(&table->grouped, row);
    figures_add(&sides[side->index], figures);
    if (!is_block)
        return 0;

    Name start_line = source_keys[BRANCH_KEY_BLOCK_START_LINE];
    Name end_line = source_keys[BRANCH_KEY_BLOCK_END_LINE];
    if (rename_into(profile, side, &start_line) < 0 || rename_into(profile, side, &end_line) < 0)
        return -ENOMEM;
    sides[side->index].start_line = start_line;
    sides[side->index].end_line = end_line;
    return 0;
}

static ProfileFigures figures_of(Section section, const uint64_t *values) {
    if (section == SECTION_PROFILE)
        return (ProfileFigures){values[PROFILE_SAMPLES], values[PROFILE_PERIOD]};
    if (section == SECTION_STACKS)
        return (ProfileFigures){values[STACK_SAMPLES], values[STACK_PERIOD], .n_taken = values[STACK_TAKEN]};
    return (ProfileFigures){values[BRANCH_ENTRIES], values[BRANCH_ENTRIES], .cycles = values[BRANCH_CYCLES],
                            .untimed = values[BRANCH_UNTIMED]};
}

bool profile_query_has_cgroup(const ProfileQuery *query, const Epoch *epoch, const uint32_t *keys) {
    return !query->cgroups || cgroup_set_covers(query->cgroups->followed, epoch_text(epoch, keys[PROFILE_KEY_CGROUP]));
}

/* NULL if the row is of another event or cgroup. */
static ProfileTable *table_of_row(const Profile *profile, const Side *side, const uint32_t *keys) {
    uint32_t index = side->table_of_event[keys[PROFILE_KEY_EVENT]];
    return index < profile->n_tables && profile_query_has_cgroup(&profile->query, side->epoch, keys)
               ? &profile->tables[index]
               : NULL;
}

static bool is_folded(const Epoch *epoch, const uint32_t *keys) {
    return keys[PROFILE_KEY_LEVEL] == CODE_UNKNOWN &&
           strcmp(epoch_text(epoch, keys[PROFILE_KEY_DSO]), PROFILE_OTHER) == 0;
}

/* `marks` has for each row of the table the last stack that it counted, so that recursion counts once. */
static void add_stack(const Profile *profile, const Side *side, ProfileTable *table, size_t leaf, size_t *marks) {
    const Table *source = &side->epoch->tables[SECTION_STACKS];
    const uint32_t *rows_of_frames = profile->rows_of_frames[side->index];
    ProfileFigures figures = figures_of(SECTION_STACKS, table_values(source, leaf));
    uint32_t frames[STACK_DEPTH_LIMIT];
    size_t n_frames = stack_rows(source, leaf, frames);
    bool counts = !profile->query.relative;
    for (size_t i = 0; i < n_frames; i++) {
        uint32_t row = table_keys(source, frames[i])[PROFILE_KEY_EVENT] == table_keys(source, leaf)[PROFILE_KEY_EVENT]
                           ? rows_of_frames[frames[i]]
                           : 0;
        if (row == 0 || marks[row - 1] == leaf + 1)
            continue;
        marks[row - 1] = leaf + 1;
        ProfileFigures *sum = &((ProfileFigures *)table_values(&table->grouped, row - 1))[side->index];
        figures_add(sum, &figures);
        figures_add(sum, &(ProfileFigures){.own_samples = i == 0 ? figures.samples : 0,
                                           .own_period = i == 0 ? figures.period : 0});
        counts = true;
    }
    if (!counts)
        return;
    figures_add(&table->totals[side->index], &figures);
    if (is_folded(side->epoch, table_keys(source, leaf)))
        sum_add(&table->n_folded, figures.samples);
    if (strcmp(epoch_text(side->epoch, table_keys(source, frames[n_frames - 1])[PROFILE_KEY_SYMBOL]), STACK_CUT) == 0)
        sum_add(&table->n_cut, figures.samples);
}

static int add_stacks(Profile *profile, Side *side) {
    const Table *source = &side->epoch->tables[SECTION_STACKS];
    uint32_t *rows_of_frames = profile->rows_of_frames[side->index] = calloc(source->n_rows + 1, sizeof(uint32_t));
    size_t n_rows = 0;
    for (size_t frame = 0; rows_of_frames && frame < source->n_rows; frame++) {
        const uint32_t *keys = table_keys(source, frame);
        ProfileTable *table = table_of_row(profile, side, keys);
        size_t row;
        if (!table)
            continue;
        table->event_of_side[side->index] = keys[PROFILE_KEY_EVENT];
        if (!passes_filters(&profile->query, side->epoch, keys, false))
            continue;
        if (find_row(profile, side, table, keys, false, &row) < 0)
            return -ENOMEM;
        rows_of_frames[frame] = (uint32_t)row + 1;
        n_rows = MAX(n_rows, row + 1);
    }
    AUTO_FREE size_t *marks = calloc(n_rows + 1, sizeof *marks);
    if (!rows_of_frames || !marks)
        return -ENOMEM;
    for (size_t leaf = 0; leaf < source->n_rows; leaf++) {
        ProfileTable *table = table_values(source, leaf)[STACK_SAMPLES] > 0
                                  ? table_of_row(profile, side, table_keys(source, leaf))
                                  : NULL;
        if (table)
            add_stack(profile, side, table, leaf, marks);
    }
    return 0;
}

static int add_section(Profile *profile, Side *side, Section section) {
    const ProfileQuery *query = &profile->query;
    const Table *source = &side->epoch->tables[section];
    bool is_block = section == SECTION_BRANCHES && query->subject == PROFILE_OF_BLOCKS;
    for (size_t row = 0; row < source->n_rows; row++) {
        const uint32_t *keys = table_keys(source, row);
        ProfileFigures figures = figures_of(section, table_values(source, row));
        ProfileTable *table = figures.samples > 0 ? table_of_row(profile, side, keys) : NULL;
        if (!table)
            continue;
        bool wanted = passes_filters(query, side->epoch, keys, query->subject == PROFILE_OF_BRANCHES);
        if (!is_block && (wanted || !query->relative))
            figures_add(&table->totals[side->index], &figures);
        if (is_folded(side->epoch, keys))
            sum_add(&table->n_folded, figures.samples);
        if (wanted && (!is_block || (keys[BRANCH_KEY_FLAGS] & BRANCH_HAS_BLOCK)) &&
            add_row(profile, side, table, keys, &figures, is_block) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_side(Profile *profile, const Epoch *epoch, size_t index) {
    size_t n_names = names_count(&epoch->names);
    CLEANUP(side_clear) Side side = {epoch, index, malloc(n_names * sizeof(uint32_t)), calloc(n_names, sizeof(Name))};
    if (!side.table_of_event || !side.renamed)
        return -ENOMEM;
    memset(side.table_of_event, 0xff, n_names * sizeof(uint32_t));

    const Table *samples = &epoch->tables[SECTION_PROFILE];
    for (size_t row = 0; row < samples->n_rows; row++)
        profile->n_lost[index] =
            value_merge(MERGE_SUM, profile->n_lost[index], table_values(samples, row)[PROFILE_LOST]);

    int r = pair_events(profile, &side, true);
    if (r == 0)
        r = pair_events(profile, &side, false);
    if (r == 0 && profile->query.subject == PROFILE_OF_STACKS)
        return add_stacks(profile, &side);
    if (r == 0 && profile->query.subject != PROFILE_OF_BRANCHES)
        r = add_section(profile, &side, SECTION_PROFILE);
    if (r == 0 && profile->query.subject != PROFILE_OF_SAMPLES)
        r = add_section(profile, &side, SECTION_BRANCHES);
    return r;
}

int profile_compare_keys(const Profile *profile, const ProfileRow *a, const ProfileRow *b) {
    for (size_t i = 0; i < profile->query.keys.n_items; i++) {
        SortValue left = a->keys->values[i];
        SortValue right = b->keys->values[i];
        if (left.name != right.name)
            return strcmp(names_text(&profile->names, left.name), names_text(&profile->names, right.name));
        if (left.number != right.number)
            return COMPARE(right.number, left.number);
    }
    return 0;
}

double profile_percent(const ProfileTable *table, const ProfileRow *row, size_t side) {
    uint64_t total = table->totals[side].period;
    return total ? 100.0 * (double)row->sides[side].period / (double)total : 0;
}

static int compare_heaviest_first(const void *a, const void *b, void *context) {
    const Profile *profile = context;
    const ProfileFigures *left = ((const ProfileRow *)a)->sides;
    const ProfileFigures *right = ((const ProfileRow *)b)->sides;
    int order =
        sort_keys_have(&profile->query.keys, SORT_WEIGHT) ? COMPARE(profile_weight(right), profile_weight(left)) : 0;
    if (order == 0)
        order = COMPARE(right->period, left->period) ?: COMPARE(right->own_period, left->own_period);
    return order ? order : profile_compare_keys(profile, a, b);
}

static int list_rows(Profile *profile, ProfileTable *table) {
    const Table *grouped = &table->grouped;
    table->rows = calloc(grouped->n_rows + 1, sizeof *table->rows);
    if (!table->rows)
        return -ENOMEM;
    for (size_t row = 0; row < grouped->n_rows; row++)
        table->rows[table->n_rows++] =
            (ProfileRow){(const RowKeys *)table_keys(grouped, row), (const ProfileFigures *)table_values(grouped, row)};
    qsort_r(table->rows, table->n_rows, sizeof *table->rows, compare_heaviest_first, profile);
    return 0;
}

static bool is_paired(const Profile *profile, const ProfileTable *table) {
    return profile->n_sides == 1 || memchr(table->has_side + 1, true, profile->n_sides - 1);
}

static void drop_idle_events(Profile *profile) {
    bool any_has_rows = false;
    for (size_t i = 0; i < profile->n_tables; i++)
        any_has_rows |= is_paired(profile, &profile->tables[i]) && profile->tables[i].grouped.n_rows > 0;

    size_t n_kept = 0;
    for (size_t i = 0; i < profile->n_tables; i++) {
        ProfileTable *table = &profile->tables[i];
        if (is_paired(profile, table) && (any_has_rows ? table->grouped.n_rows > 0 : n_kept == 0))
            profile->tables[n_kept++] = *table;
        else
            profile_table_clear(table);
    }
    profile->n_tables = n_kept;
}

int profile_build(Profile *profile, const Epoch *const *sides, size_t n_sides, Error *error) {
    profile->n_sides = n_sides;
    profile->schema.n_keys = (sizeof(RowKeys) + profile->query.keys.n_items * sizeof(SortValue)) / sizeof(uint32_t);
    profile->schema.n_values = n_sides * sizeof(ProfileFigures) / sizeof(uint64_t);

    /* A table without functions keeps perf's rows. */
    if (n_sides == 2 && sort_keys_have(&profile->query.keys, SORT_SYMBOL) &&
        successors_find(&profile->successors, sides[0], sides[1],
                        profile->query.subject == PROFILE_OF_STACKS ? SECTION_STACKS : SECTION_PROFILE) < 0)
        return error_no_memory(error);
    for (size_t i = 0; i < n_sides; i++) {
        profile->epochs[i] = sides[i];
        int r = add_side(profile, sides[i], i);
        if (r == -E2BIG)
            return error_set(error, r, "the profile has more than %d events", PROFILE_EVENT_LIMIT);
        if (r < 0)
            return error_no_memory(error);
    }
    const char *first_event = profile->n_tables ? profile->tables[0].event : NULL;
    drop_idle_events(profile);
    if (first_event && profile->n_tables == 0)
        return error_set(error, ENODATA, "the baseline samples %s, which the other side does not", first_event);
    for (size_t i = 0; i < profile->n_tables; i++)
        if (list_rows(profile, &profile->tables[i]) < 0)
            return error_no_memory(error);
    return 0;
}

int profile_list_paths(const Profile *profile, const ProfileTable *table, bool all, CallPaths *ret) {
    for (size_t side = 0; side < profile->n_sides; side++) {
        const Epoch *epoch = profile->epochs[side];
        const Table *source = &epoch->tables[SECTION_STACKS];
        AUTO_FREE double *factors = calloc(source->n_rows + 1, sizeof *factors);
        for (size_t row = 0; factors && row < source->n_rows; row++) {
            const uint32_t *keys = table_keys(source, row);
            factors[row] =
                keys[PROFILE_KEY_EVENT] == table->event_of_side[side] &&
                (all ? profile_query_has_cgroup(&profile->query, epoch, keys) : profile->rows_of_frames[side][row] > 0);
        }
        bool is_baseline = side + 1 < profile->n_sides;
        if (!factors || call_paths_add(ret, epoch, is_baseline ? BASELINE : CURRENT, factors,
                                       is_baseline ? &profile->successors : NULL) < 0)
            return -ENOMEM;
    }
    return 0;
}
