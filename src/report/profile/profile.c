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
    sum_add(&into->cycles, more->cycles);
    sum_add(&into->untimed, more->untimed);
}

static int rename_into(Profile *profile, Side *side, Name *name) {
    if (!side->renamed[*name] && names_add(&profile->names, epoch_text(side->epoch, *name), &side->renamed[*name]) < 0)
        return -ENOMEM;
    *name = side->renamed[*name];
    return 0;
}

static int rename_cgroup(Profile *profile, Side *side, Name *name) {
    const CgroupSelection *cgroups = profile->query.cgroups;
    const CgroupNode *node = cgroups ? cgroup_tree_find(&cgroups->tree, epoch_text(side->epoch, *name)) : NULL;
    return node ? names_add(&profile->names, cgroup_latest(cgroups, node)->path, name)
                : rename_into(profile, side, name);
}

static int add_row(Profile *profile, Side *side, ProfileTable *table, const uint32_t *source_keys,
                   const ProfileFigures *figures, bool is_block) {
    uint32_t keys[2 + 2 * N_SORT_KEYS] = {is_block ? source_keys[BRANCH_KEY_BLOCK_START] : NO_BLOCK,
                                          is_block ? source_keys[BRANCH_KEY_BLOCK_END] : NO_BLOCK};
    for (size_t i = 0; i < profile->query.keys.n_items; i++) {
        SortKey key = profile->query.keys.items[i];
        SortValue value = sort_key_value(key, source_keys);
        if ((key == SORT_CGROUP ? rename_cgroup : rename_into)(profile, side, &value.name) < 0)
            return -ENOMEM;
        memcpy(&keys[2 + 2 * i], &value, sizeof value);
    }
    ProfileFigures *sides = (ProfileFigures *)table_row(&table->grouped, keys);
    if (!sides)
        return -ENOMEM;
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
    return (ProfileFigures){values[BRANCH_ENTRIES], values[BRANCH_ENTRIES], values[BRANCH_CYCLES],
                            values[BRANCH_UNTIMED]};
}

static int add_section(Profile *profile, Side *side, Section section) {
    const ProfileQuery *query = &profile->query;
    const Table *source = &side->epoch->tables[section];
    bool is_block = section == SECTION_BRANCHES && query->subject == PROFILE_OF_BLOCKS;
    for (size_t row = 0; row < source->n_rows; row++) {
        const uint32_t *keys = table_keys(source, row);
        ProfileFigures figures = figures_of(section, table_values(source, row));
        uint32_t table_index = side->table_of_event[keys[PROFILE_KEY_EVENT]];
        if (figures.samples == 0 || table_index >= profile->n_tables ||
            (query->cgroups &&
             !cgroup_set_covers(query->cgroups->followed, epoch_text(side->epoch, keys[PROFILE_KEY_CGROUP]))))
            continue;

        ProfileTable *table = &profile->tables[table_index];
        bool wanted = passes_filters(query, side->epoch, keys, query->subject == PROFILE_OF_BRANCHES);
        if (!is_block && (wanted || !query->relative))
            figures_add(&table->totals[side->index], &figures);
        if (keys[PROFILE_KEY_LEVEL] == CODE_UNKNOWN &&
            strcmp(epoch_text(side->epoch, keys[PROFILE_KEY_DSO]), PROFILE_OTHER) == 0)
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
        order = COMPARE(right->period, left->period);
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

    for (size_t i = 0; i < n_sides; i++) {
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
