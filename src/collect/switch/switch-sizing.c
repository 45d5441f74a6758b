#include "collect/switch/switch-sizing.h"

/* The least that an online CPU gets. The more CPUs a host has, the fewer of its cgroups meet on each. */
#define CELLS_ON_HOST 8192U
#define CELLS_LEAST 128U
#define CELLS_MOST 512U
/* An offline CPU may come online at any moment of an epoch. */
#define CELLS_WHILE_OFFLINE 32U

/* Storage keeps only a few culprits for each of many victims, so more pairs would cost the daemon time for nothing. */
#define PAIR_SLOTS_PER_CELL 8U
#define PAIRS_PER_CELL_LEAST 2U
#define PAIRS_PER_CELL_MOST 4U
#define PAIRS_ALWAYS_WORTH_KEEPING 8192U
#define THREAD_PAIRS_MOST 1024U

/* What goes with so many cells. */
static uint32_t slots_beside(enum table_kind kind, uint32_t n_cells) {
    if (kind == TABLE_LONGEST)
        return LONGEST_WAIT_ROWS;
    if (kind == TABLE_THREADS)
        return MIN(roundup(n_cells / 2, TABLE_SLOT_STEP), THREAD_PAIRS_MOST);
    return MIN(roundup(kind == TABLE_PAIRS ? PAIR_SLOTS_PER_CELL * n_cells : n_cells, TABLE_SLOT_STEP),
               TABLE_SLOT_LIMIT);
}

static uint32_t least_slots(enum table_kind kind, bool is_online, size_t n_online) {
    uint32_t n_cells = MIN(MAX(CELLS_ON_HOST / (uint32_t)MAX(n_online, 1U), CELLS_LEAST), CELLS_MOST);
    return slots_beside(kind, is_online ? n_cells : CELLS_WHILE_OFFLINE);
}

static uint32_t usable_slots(enum table_kind kind, uint32_t n_slots) {
    return kind == TABLE_CELLS     ? CELLS_UNTIL_ALARM(n_slots)
           : kind == TABLE_PAIRS   ? PAIRS_FOR_ALL(n_slots)
           : kind == TABLE_THREADS ? THREAD_PAIRS_FOR_ALL(n_slots)
                                   : PLACES_FOR_ALL(n_slots);
}

/* With a quarter to spare, and what is held back. A place goes with each cell. */
static uint32_t slots_for(enum table_kind kind, uint32_t need) {
    uint32_t n_slots = need + need / 4;
    n_slots += kind == TABLE_PAIRS ? n_slots : TABLE_SLOT_LIMIT - CELLS_UNTIL_ALARM(TABLE_SLOT_LIMIT);
    return MIN(roundup(n_slots, TABLE_SLOT_STEP), TABLE_SLOT_LIMIT);
}

int switch_sizing_init(SwitchSizing *sizing, uint32_t n_possible_cpus, uint32_t n_present_cpus, const CpuSet *online) {
    *sizing = (SwitchSizing){calloc(n_possible_cpus, sizeof *sizing->cpus), .cell_ceiling = TABLE_SLOT_LIMIT};
    if (!sizing->cpus)
        return -ENOMEM;
    size_t n_online = cpuset_count(online);
    for (uint32_t cpu = 0; cpu < n_present_cpus; cpu++)
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
            uint32_t n_slots = least_slots(kind, cpuset_has(online, cpu), n_online);
            sizing->cpus[cpu][kind] = (TableSize){sizing->n_first_rows[kind], n_slots, n_slots};
            sizing->n_first_rows[kind] += N_SWITCH_HALVES * n_slots;
        }
    return 0;
}

void switch_sizing_clear(SwitchSizing *sizing) {
    free(TAKE_PTR(sizing->cpus));
}

/* A refused booking may be one of many for the same key, so these err on the high side. */
static void estimate_needs(const struct tables *half, unsigned factor, size_t n_cgroups, uint32_t ret[TABLE_KINDS]) {
    uint64_t asked[TABLE_KINDS];
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        asked[kind] = MIN(factor * ((uint64_t)half->of[kind].n_used + half->of[kind].n_refused), TABLE_SLOT_LIMIT);
    uint64_t n_cells = MIN(asked[TABLE_CELLS], MAX(n_cgroups, half->of[TABLE_CELLS].n_used));
    ret[TABLE_CELLS] = (uint32_t)n_cells;
    ret[TABLE_PAIRS] = (uint32_t)MIN(MAX(asked[TABLE_PAIRS], PAIRS_PER_CELL_LEAST * n_cells),
                                     MAX(PAIRS_PER_CELL_MOST * n_cells, PAIRS_ALWAYS_WORTH_KEEPING));
    /* A cgroup takes a place for each degree of thinning, and none without counters. */
    uint64_t n_places = MIN(asked[TABLE_PLACES], 2 * (uint64_t)factor * half->of[TABLE_PLACES].n_used);
    ret[TABLE_PLACES] = n_places ? (uint32_t)MAX(n_places, n_cells) : 0;
    ret[TABLE_THREADS] = (uint32_t)MIN(asked[TABLE_THREADS], THREAD_PAIRS_MOST);
    ret[TABLE_LONGEST] = 0;
}

static void follow_need(TableSize *size, enum table_kind kind, uint32_t need, uint32_t n_least, bool ends_window) {
    size->peak_need = MAX(size->peak_need, need);
    size->n_wanted_slots = MAX(size->n_wanted_slots, n_least);
    if (need >= usable_slots(kind, size->n_wanted_slots))
        size->n_wanted_slots = slots_for(kind, need);
    if (!ends_window)
        return;
    uint32_t n_enough = size->peak_need < usable_slots(kind, n_least) ? n_least : slots_for(kind, size->peak_need);
    if (n_enough == n_least || n_enough < size->n_wanted_slots / 3 * 2)
        size->n_wanted_slots = n_enough;
    size->peak_need = 0;
}

/* 0 if the table stays at home. */
static uint32_t extension_slots(const SwitchSizing *sizing, uint32_t cpu, enum table_kind kind) {
    const TableSize *size = &sizing->cpus[cpu][kind];
    uint32_t n_slots = MIN(size->n_wanted_slots, slots_beside(kind, sizing->cell_ceiling));
    return n_slots > size->n_home_slots ? n_slots : 0;
}

static size_t extension_bytes(const SwitchSizing *sizing, uint32_t n_cpus) {
    size_t bytes = 0;
    for (uint32_t cpu = 0; cpu < n_cpus; cpu++)
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
            bytes += extension_slots(sizing, cpu, kind) * table_row_sizes[kind];
    return bytes;
}

void switch_sizing_note(SwitchSizing *sizing, const SwitchTables *tables, unsigned half, bool is_in_use,
                        size_t n_cgroups, const CpuSet *online) {
    size_t n_online = cpuset_count(online);
    bool ends_window = !is_in_use && ++sizing->n_epochs % SIZING_WINDOW_EPOCHS == 0;
    for (uint32_t cpu = 0; cpu < tables->n_cpus; cpu++) {
        uint32_t needs[TABLE_KINDS];
        estimate_needs(&tables->halves[cpu * N_SWITCH_HALVES + half], is_in_use ? 2 : 1, n_cgroups, needs);
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
            TableSize *size = &sizing->cpus[cpu][kind];
            uint32_t n_least = MAX(least_slots(kind, cpuset_has(online, cpu), n_online), size->n_home_slots);
            follow_need(size, kind, needs[kind], n_least, ends_window);
        }
    }

    size_t budget = switch_tables_budget(n_online);
    sizing->cell_ceiling = TABLE_SLOT_LIMIT;
    while (sizing->cell_ceiling > CELLS_LEAST && extension_bytes(sizing, tables->n_cpus) > budget)
        sizing->cell_ceiling -= sizing->cell_ceiling / 8;
}

struct table switch_sizing_home(const SwitchSizing *sizing, uint32_t cpu, unsigned half, enum table_kind kind) {
    const TableSize *size = &sizing->cpus[cpu][kind];
    return (struct table){size->home + half * size->n_home_slots, size->n_home_slots};
}

struct table switch_sizing_place(const SwitchSizing *sizing, uint32_t cpu, unsigned half, enum table_kind kind,
                                 uint32_t *n_extension_rows) {
    uint32_t n_slots = extension_slots(sizing, cpu, kind);
    if (n_slots == 0)
        return switch_sizing_home(sizing, cpu, half, kind);
    struct table table = {TABLE_EXTENSION(half) + *n_extension_rows, n_slots};
    *n_extension_rows += n_slots;
    return table;
}
