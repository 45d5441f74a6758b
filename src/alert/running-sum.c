#include "alert/running-sum.h"

#include "model/section-blame.h"
#include "store/fold-cgroups.h"

/* A level holds more than pooling can leave of one: a cgroup and its pod have up to six names. */
#define LEVEL_NAME_LIMIT (12 * FOLDED_CGROUP_LIMIT)
#define LEVEL_LEAST_ROWS 32768
#define LEVEL_ROWS_PER_CGROUP 24

void running_sum_clear(RunningSum *sum) {
    for (size_t i = 0; i < N_SUM_LEVELS; i++)
        epoch_free(sum->levels[i]);
    *sum = (RunningSum){0};
}

static bool is_full(const Epoch *level) {
    size_t row_limit = MAX(LEVEL_ROWS_PER_CGROUP * level->tables[SECTION_CGROUPS].n_rows, (size_t)LEVEL_LEAST_ROWS);
    return names_count(&level->names) > (size_t)LEVEL_NAME_LIMIT ||
           level->tables[SECTION_BLAME].n_rows + level->tables[SECTION_STARVING].n_rows > row_limit ||
           level->tables[SECTION_THREADS].n_rows > LEVEL_LEAST_ROWS ||
           level->tables[SECTION_STACKS].n_rows > LEVEL_LEAST_ROWS;
}

/* A record tells only of each cgroup's longest wait, while the pairs of cgroups and culprits have no end. */
static int keep_longest_starving(Epoch *level) {
    Table *table = &level->tables[SECTION_STARVING];
    AUTO_FREE uint64_t *longest_ns = calloc(names_count(&level->names), sizeof *longest_ns);
    if (!longest_ns)
        return -ENOMEM;
    CLEANUP(table_clear) Table all = {.schema = table->schema};
    table_swap_rows(table, &all);
    for (size_t row = 0; row < all.n_rows; row++) {
        uint64_t *ns = &longest_ns[table_keys(&all, row)[STARVING_KEY_CGROUP]];
        *ns = MAX(*ns, table_values(&all, row)[STARVING_LONGEST_NS]);
    }
    for (size_t row = 0; row < all.n_rows; row++) {
        uint64_t *ns = &longest_ns[table_keys(&all, row)[STARVING_KEY_CGROUP]];
        if (*ns == 0 || table_values(&all, row)[STARVING_LONGEST_NS] < *ns)
            continue;
        if (table_merge_row(table, table_keys(&all, row), ns) < 0)
            return -ENOMEM;
        *ns = 0;
    }
    return 0;
}

static int add_to_level(Epoch **level, const Epoch *later, SectionMask sections) {
    if (!*level)
        *level = epoch_new();
    return *level ? epoch_add(*level, later, sections) : -ENOMEM;
}

int running_sum_add(RunningSum *sum, const Epoch *later, SectionMask sections, Favourites favourites) {
    epoch_header_add(&sum->header, &later->header);
    int r = add_to_level(&sum->levels[0], later, sections);
    for (size_t i = 0; r >= 0 && i < N_SUM_LEVELS && is_full(sum->levels[i]); i++) {
        AUTO_EPOCH Epoch *full = TAKE_PTR(sum->levels[i]);
        if (names_count(&full->names) > (size_t)LEVEL_NAME_LIMIT / 3 * 2)
            r = fold_cgroups_favouring(full, FOLDED_CGROUP_LIMIT, favourites.has, favourites.context);
        if (r >= 0)
            r = epoch_bound(full);
        if (r >= 0)
            r = keep_longest_starving(full);
        if (r >= 0)
            r = add_to_level(&sum->levels[MIN(i + 1, (size_t)N_SUM_LEVELS - 1)], full, ALL_SECTIONS);
    }
    return r;
}

int running_sum_merge(RunningSum *sum, const RunningSum *later, Favourites favourites) {
    int r = 0;
    for (size_t i = N_SUM_LEVELS; r >= 0 && i-- > 0;)
        r = later->levels[i] ? running_sum_add(sum, later->levels[i], ALL_SECTIONS, favourites) : 0;
    return r;
}

int running_sum_read(const RunningSum *sum, Epoch *into) {
    int r = 0;
    for (size_t i = N_SUM_LEVELS; r >= 0 && i-- > 0;)
        r = sum->levels[i] ? epoch_add(into, sum->levels[i], ALL_SECTIONS) : 0;
    return r;
}
