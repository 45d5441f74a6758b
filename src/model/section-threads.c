#include "model/section-threads.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "model/table-fold.h"

#define THREAD_ROW_LIMIT 256
#define WAITS_KEPT 24
/* The very longest stay. The other places go round the cgroups, then their threads. */
#define WAITS_KEPT_OUTRIGHT 4
#define WAITS_OF_THREAD 3

const char *policy_name(uint64_t policy) {
    static const char *const names[] = {"SCHED_OTHER", "SCHED_FIFO",     "SCHED_RR", "SCHED_BATCH", "",
                                        "SCHED_IDLE",  "SCHED_DEADLINE", "SCHED_EXT"};
    return policy < N_ELEMENTS(names) ? names[policy] : "";
}

bool policy_is_realtime(const char *name) {
    return name &&
           (strcmp(name, "SCHED_FIFO") == 0 || strcmp(name, "SCHED_RR") == 0 || strcmp(name, "SCHED_DEADLINE") == 0);
}

/* Between a row's time and its share of its cgroup's, so that a few busy cgroups do not take all the rows. */
static double weigh_row(const Table *table, size_t row, const void *context) {
    const double *waited_ns = context;
    return (double)table_values(table, row)[THREADS_NS] /
           sqrt(waited_ns[table_keys(table, row)[THREADS_KEY_VICTIM]] + 1);
}

static int bound_threads(Epoch *epoch) {
    static const size_t steps[] = {THREADS_KEY_CULPRIT_PROCESS, THREADS_KEY_CULPRIT, THREADS_KEY_VICTIM};
    const Table *table = &epoch->tables[SECTION_THREADS];
    if (table->n_rows <= THREAD_ROW_LIMIT)
        return 0;
    AUTO_FREE double *waited_ns = calloc(names_count(&epoch->names), sizeof *waited_ns);
    if (!waited_ns)
        return -ENOMEM;
    for (size_t row = 0; row < table->n_rows; row++)
        waited_ns[table_keys(table, row)[THREADS_KEY_VICTIM]] += (double)table_values(table, row)[THREADS_NS];
    return section_fold_lightest(epoch, SECTION_THREADS,
                                 &(Folding){THREAD_ROW_LIMIT, steps, N_ELEMENTS(steps), weigh_row, waited_ns});
}

static const KeyColumn threads_keys[N_THREADS_KEYS] = {
    {"kind", KEY_NUMBER, 1},         {"victim", KEY_CGROUP, 2},  {"victim_process", KEY_NAME, 3},
    {"victim_thread", KEY_NAME, 4},  {"culprit", KEY_CGROUP, 5}, {"culprit_process", KEY_NAME, 6},
    {"culprit_thread", KEY_NAME, 7}, {"policy", KEY_NAME, 8},
};
static const ValueColumn threads_values[] = {{"ns", MERGE_SUM, 1}};
const Schema threads_schema = {.name = "threads", SCHEMA_COLUMNS(threads_keys, threads_values), .bound = bound_threads};

typedef struct RankedWait {
    const uint32_t *keys;
    uint64_t ns;
    uint64_t round; /* how many longer ones its thread has */
    uint64_t place; /* how many longer ones of that round its cgroup has */
} RankedWait;

static int compare_waits(const void *left, const void *right) {
    const RankedWait *a = left, *b = right;
    return COMPARE(a->round, b->round) ?: COMPARE(a->place, b->place) ?: COMPARE(b->ns, a->ns) ?: COMPARE(a->keys, b->keys);
}

/* Counts the calls with these keys. `counts` has the section's schema. */
static int count_up(Table *counts, const uint32_t keys[N_LONGEST_KEYS], uint64_t *ret_before) {
    uint64_t *count = table_row(counts, keys);
    if (!count)
        return -ENOMEM;
    *ret_before = (*count)++;
    return 0;
}

static int rank_waits(const Table *table, RankedWait *waits, size_t n_waits) {
    ARRAY_SORT(waits, n_waits, compare_waits);
    CLEANUP(table_clear) Table of_thread = {.schema = table->schema};
    CLEANUP(table_clear) Table of_cgroup = {.schema = table->schema};
    for (RankedWait *wait = waits; wait < waits + n_waits; wait++) {
        const uint32_t *keys = wait->keys;
        if (count_up(&of_thread, (uint32_t[N_LONGEST_KEYS]){keys[0], keys[1], keys[2]}, &wait->round) < 0 ||
            count_up(&of_cgroup, (uint32_t[N_LONGEST_KEYS]){keys[0], (uint32_t)wait->round}, &wait->place) < 0)
            return -ENOMEM;
        if (wait < waits + WAITS_KEPT_OUTRIGHT)
            wait->round = wait->place = 0;
    }
    ARRAY_SORT(waits, n_waits, compare_waits);
    return 0;
}

static int bound_longest_waits(Epoch *epoch) {
    Table *table = &epoch->tables[SECTION_LONGEST_WAITS];
    if (table->n_rows <= WAITS_KEPT_OUTRIGHT)
        return 0;
    AUTO_FREE RankedWait *waits = calloc(table->n_rows, sizeof *waits);
    if (!waits)
        return -ENOMEM;
    size_t n_waits = 0, n_kept = 0;
    for (size_t row = 0; row < table->n_rows; row++)
        if (table_keys(table, row)[LONGEST_KEY_TURN] == 0)
            waits[n_waits++] = (RankedWait){table_keys(table, row), table_values(table, row)[LONGEST_NS]};
    if (rank_waits(table, waits, n_waits) < 0)
        return -ENOMEM;
    while (n_kept < MIN(n_waits, (size_t)WAITS_KEPT) && waits[n_kept].round < WAITS_OF_THREAD)
        n_kept++;
    if (n_kept == n_waits)
        return 0;

    CLEANUP(table_clear) Table kept = {.schema = table->schema};
    for (size_t row = 0; row < table->n_rows; row++)
        for (size_t i = 0; i < n_kept; i++)
            if (longest_rows_are_of_one_wait(table_keys(table, row), waits[i].keys) &&
                table_merge_row(&kept, table_keys(table, row), table_values(table, row)) < 0)
                return -ENOMEM;
    table_swap_rows(table, &kept);
    return 0;
}

bool longest_rows_are_of_one_wait(const uint32_t *a, const uint32_t *b) {
    return a[LONGEST_KEY_SERIAL] == b[LONGEST_KEY_SERIAL] && memcmp(a, b, LONGEST_KEY_TURN * sizeof *a) == 0;
}

static const KeyColumn longest_keys[N_LONGEST_KEYS] = {
    {"cgroup", KEY_CGROUP, 1},  {"process", KEY_NAME, 2},         {"thread", KEY_NAME, 3},
    {"cpu", KEY_CPU, 4},        {"serial", KEY_NUMBER, 5},        {"turn", KEY_NUMBER, 6},
    {"culprit", KEY_CGROUP, 7}, {"culprit_process", KEY_NAME, 8}, {"culprit_thread", KEY_NAME, 9},
};
static const ValueColumn longest_values[N_LONGEST_VALUES] = {
    {"ns", MERGE_MAX, 1}, {"start_ns", MERGE_MAX, 2}, {"throttled_ns", MERGE_MAX, 3}};
const Schema longest_waits_schema = {
    .name = "longest_waits", SCHEMA_COLUMNS(longest_keys, longest_values), .bound = bound_longest_waits};
