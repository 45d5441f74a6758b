#include "report/sched/sched-levels.h"

#include <string.h>

#define UNPAIRED SIZE_MAX

/* One side's levels, in the order in which they first occur. */
typedef struct SideLevels {
    SchedLevel levels[SCHED_LEVEL_LIMIT];
    uint32_t highest_position[SCHED_LEVEL_LIMIT];
    size_t partner[SCHED_LEVEL_LIMIT];
    size_t n_levels;
} SideLevels;

void sched_levels_clear(SchedLevels *levels) {
    for (size_t side = 0; side < SIDE_LIMIT; side++)
        free(levels->level_of_row[side]);
    *levels = (SchedLevels){0};
}

/* Linux 6.7 renamed DIE. */
static const char *current_name(const char *name) {
    return strcmp(name, "DIE") == 0 ? "PKG" : name;
}

static bool same_level(const SchedLevel *a, const SchedLevel *b) {
    return a->rank == b->rank && strcmp(current_name(a->name), current_name(b->name)) == 0;
}

static int find_levels(const Epoch *epoch, SideLevels *side, uint8_t *level_of_row, Error *error) {
    const Table *table = &epoch->tables[SECTION_SCHED_DOMAINS];
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        SchedLevel level = {epoch_text(epoch, keys[DOMAIN_KEY_NAME]), keys[DOMAIN_KEY_RANK]};
        size_t index = 0;
        while (index < side->n_levels && !same_level(&side->levels[index], &level))
            index++;
        if (index == SCHED_LEVEL_LIMIT)
            return error_set(error, E2BIG, "there are more than %d levels of scheduling domains", SCHED_LEVEL_LIMIT);
        if (index == side->n_levels) {
            side->levels[side->n_levels++] = level;
            side->partner[index] = UNPAIRED;
        }
        side->highest_position[index] = MAX(side->highest_position[index], keys[DOMAIN_KEY_POSITION]);
        level_of_row[row] = (uint8_t)index;
    }
    return 0;
}

/* Levels that have names on both sides pair by those alone. */
static bool may_pair(const SideLevels *sides, size_t a, size_t b) {
    bool both_named = *sides[0].levels[a].name && *sides[1].levels[b].name;
    return sides[0].partner[a] == UNPAIRED && sides[1].partner[b] == UNPAIRED && !both_named;
}

static void pair(SideLevels *sides, size_t a, size_t b) {
    sides[0].partner[a] = b;
    sides[1].partner[b] = a;
}

static void pair_by_name(SideLevels *sides) {
    for (size_t a = 0; a < sides[0].n_levels; a++)
        for (size_t b = 0; b < sides[1].n_levels; b++)
            if (*sides[0].levels[a].name && same_level(&sides[0].levels[a], &sides[1].levels[b]))
                pair(sides, a, b);
}

/* For each two levels, how many of the second side's domains have a span that the first side has too. */
typedef struct SharedSpans {
    uint32_t counts[SCHED_LEVEL_LIMIT][SCHED_LEVEL_LIMIT];
} SharedSpans;

static int count_shared_spans(const SchedLevels *levels, const Epoch *const *epochs, SharedSpans *shared) {
    const Table *first = &epochs[0]->tables[SECTION_SCHED_DOMAINS];
    const Table *second = &epochs[1]->tables[SECTION_SCHED_DOMAINS];
    AUTO_FREE uint8_t *level_plus_one = calloc(names_count(&epochs[0]->names), 1);
    if (!level_plus_one)
        return -ENOMEM;
    for (size_t row = 0; row < first->n_rows; row++)
        level_plus_one[table_keys(first, row)[DOMAIN_KEY_SPAN]] = (uint8_t)(levels->level_of_row[0][row] + 1);
    for (size_t row = 0; row < second->n_rows; row++) {
        const char *list = epoch_text(epochs[1], table_keys(second, row)[DOMAIN_KEY_SPAN]);
        Name span;
        if (*list && names_find(&epochs[0]->names, list, &span) && level_plus_one[span])
            shared->counts[level_plus_one[span] - 1][levels->level_of_row[1][row]]++;
    }
    return 0;
}

/* Pairs the two levels that have the most spans in common. False once none have any. */
static bool pair_by_span(SideLevels *sides, const SharedSpans *shared) {
    uint32_t most = 0;
    size_t best_a = 0;
    size_t best_b = 0;
    for (size_t a = 0; a < sides[0].n_levels; a++)
        for (size_t b = 0; b < sides[1].n_levels; b++)
            if (shared->counts[a][b] > most && may_pair(sides, a, b)) {
                most = shared->counts[a][b];
                best_a = a;
                best_b = b;
            }
    if (most > 0)
        pair(sides, best_a, best_b);
    return most > 0;
}

/* Only if the sides are equally deep and no pair so far says otherwise. True if it paired any. */
static bool pair_by_order(SideLevels *sides) {
    if (sides[0].n_levels != sides[1].n_levels)
        return false;
    for (size_t a = 0; a < sides[0].n_levels; a++)
        if (sides[0].partner[a] != UNPAIRED &&
            sides[0].highest_position[a] != sides[1].highest_position[sides[0].partner[a]])
            return false;

    bool paired = false;
    for (size_t a = 0; a < sides[0].n_levels; a++)
        for (size_t b = 0; b < sides[1].n_levels; b++)
            if (sides[0].highest_position[a] == sides[1].highest_position[b] && may_pair(sides, a, b)) {
                pair(sides, a, b);
                paired = true;
            }
    return paired;
}

/* The first side keeps its numbers; the second takes its partners' or gets new ones. */
static void unite(SchedLevels *levels, const SideLevels *sides, size_t n_second_rows) {
    memcpy(levels->levels, sides[0].levels, sizeof sides[0].levels);
    levels->n_levels = sides[0].n_levels;

    uint8_t united[SCHED_LEVEL_LIMIT] = {0};
    for (size_t b = 0; b < sides[1].n_levels; b++) {
        bool alone = sides[1].partner[b] == UNPAIRED;
        united[b] = (uint8_t)(alone ? levels->n_levels++ : sides[1].partner[b]);
        if (alone || *sides[1].levels[b].name)
            levels->levels[united[b]] = sides[1].levels[b];
    }
    for (size_t row = 0; row < n_second_rows; row++)
        levels->level_of_row[1][row] = united[levels->level_of_row[1][row]];
}

int sched_levels_build(SchedLevels *levels, const Epoch *const *epochs, size_t n_sides, Error *error) {
    SideLevels sides[SIDE_LIMIT] = {0};
    for (size_t side = 0; side < n_sides; side++) {
        levels->level_of_row[side] = calloc(epochs[side]->tables[SECTION_SCHED_DOMAINS].n_rows + 1, 1);
        if (!levels->level_of_row[side])
            return error_no_memory(error);
        int r = find_levels(epochs[side], &sides[side], levels->level_of_row[side], error);
        if (r < 0)
            return r;
    }
    if (n_sides != SIDE_LIMIT) {
        unite(levels, sides, 0);
        return 0;
    }

    SharedSpans shared = {0};
    if (count_shared_spans(levels, epochs, &shared) < 0)
        return error_no_memory(error);
    pair_by_name(sides);
    while (pair_by_span(sides, &shared))
        continue;
    levels->paired_by_order = pair_by_order(sides);
    unite(levels, sides, epochs[1]->tables[SECTION_SCHED_DOMAINS].n_rows);
    return 0;
}

Word sched_level_label(const SchedLevel *level) {
    return *level->name ? word_format("%.31s", level->name) : word_format("%u", level->rank);
}

Word sched_level_id(const SchedLevels *levels, size_t index) {
    const SchedLevel *level = &levels->levels[index];
    size_t n_before = *level->name ? level->rank : 0;
    /* Two sides without names can each have a level of this number that the other lacks. */
    for (size_t i = 0; !*level->name && i < index; i++)
        n_before += same_level(&levels->levels[i], level);
    Word label = sched_level_label(level);
    return n_before > 0 ? word_format("%s#%zu", label.text, n_before + 1) : label;
}
