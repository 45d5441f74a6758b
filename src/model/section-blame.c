#include "model/section-blame.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/section-cgroups.h"

/* A table of up to this many rows is left as it is. */
#define SMALL_TABLE_ROWS 64
/* The named culprits of all victims together, within these bounds for each. */
#define CULPRITS_IN_TABLE 4096
#define CULPRITS_LEAST 3
#define CULPRITS_MOST 32
/* A culprit is named only if it caused at least this fraction of the victim's run delay. */
#define LEAST_SHARE_DIVISOR 200

const char *const cause_kind_names[N_CAUSE_KINDS] = {
    [CAUSE_THROTTLED] = "throttled", [CAUSE_SELF] = "self",     [CAUSE_NEIGHBOUR] = "neighbour",
    [CAUSE_IDLE] = "idle",           [CAUSE_ASLEEP] = "asleep", [CAUSE_UNATTRIBUTED] = "unattributed",
};

CauseKind cause_kind(const uint32_t *keys, bool inside) {
    switch (keys[BLAME_KEY_KIND]) {
    case BLAME_HELD:
        return inside ? CAUSE_SELF : CAUSE_NEIGHBOUR;
    case BLAME_THROTTLED:
        return CAUSE_THROTTLED;
    case BLAME_IDLE:
        return CAUSE_IDLE;
    case BLAME_ASLEEP:
        return CAUSE_ASLEEP;
    default:
        return CAUSE_UNATTRIBUTED;
    }
}

bool blame_is_within_cgroup(const Epoch *epoch, const uint32_t *keys) {
    return keys[BLAME_KEY_VICTIM] == keys[BLAME_KEY_CULPRIT] &&
           cgroup_is_real(epoch_text(epoch, keys[BLAME_KEY_VICTIM]));
}

uint64_t causes_unexplained_ns(uint64_t run_delay_ns, const uint64_t by_kind[N_CAUSE_KINDS]) {
    for (CauseKind kind = 0; kind < N_CAUSE_KINDS; kind++)
        run_delay_ns -= MIN(run_delay_ns, by_kind[kind]);
    return run_delay_ns;
}

typedef struct RankedRow {
    uint32_t keys[3];
    uint64_t ns;
} RankedRow;

static int compare_rows(const void *left, const void *right) {
    const RankedRow *a = left;
    const RankedRow *b = right;
    if (a->keys[BLAME_KEY_VICTIM] != b->keys[BLAME_KEY_VICTIM])
        return COMPARE(a->keys[BLAME_KEY_VICTIM], b->keys[BLAME_KEY_VICTIM]);
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : memcmp(a->keys, b->keys, sizeof a->keys);
}

static bool names_a_neighbour(const Epoch *epoch, const RankedRow *row) {
    return row->keys[BLAME_KEY_KIND] == BLAME_HELD && row->keys[BLAME_KEY_CULPRIT] != row->keys[BLAME_KEY_VICTIM] &&
           cgroup_is_real(epoch_text(epoch, row->keys[BLAME_KEY_CULPRIT]));
}

/* The length of the path of the nearest cgroup that holds both; 0 for the root. */
static size_t shared_length(const char *a, const char *b) {
    size_t length = 0;
    for (size_t i = 0;; i++) {
        if ((a[i] == '/' || !a[i]) && (b[i] == '/' || !b[i]))
            length = i;
        if (a[i] != b[i] || !a[i])
            return length;
    }
}

static int pool(Epoch *epoch, RankedRow *row) {
    const char *victim = epoch_text(epoch, row->keys[BLAME_KEY_VICTIM]);
    size_t length = shared_length(victim, epoch_text(epoch, row->keys[BLAME_KEY_CULPRIT]));
    AUTO_FREE char *name = text_format("%.*s%s", (int)length, victim, length ? CGROUP_POOL : CGROUP_OTHER);
    return name ? names_add(&epoch->names, name, &row->keys[BLAME_KEY_CULPRIT]) : -ENOMEM;
}

/* Takes one victim's rows, largest first. */
static int pool_lesser_culprits(Epoch *epoch, RankedRow *rows, size_t n_rows, size_t limit) {
    uint64_t total_ns = 0;
    for (size_t i = 0; i < n_rows; i++)
        sum_add(&total_ns, rows[i].ns);
    for (size_t i = 0, n_named = 0; i < n_rows; i++)
        if (names_a_neighbour(epoch, &rows[i]) && (++n_named > limit || rows[i].ns < total_ns / LEAST_SHARE_DIVISOR) &&
            pool(epoch, &rows[i]) == -ENOMEM)
            return -ENOMEM;
    return 0;
}

static size_t end_of_victim(const RankedRow *rows, size_t n_rows, size_t first) {
    size_t end = first;
    while (end < n_rows && rows[end].keys[BLAME_KEY_VICTIM] == rows[first].keys[BLAME_KEY_VICTIM])
        end++;
    return end;
}

static int bound_blame(Epoch *epoch) {
    Table *table = &epoch->tables[SECTION_BLAME];
    size_t n_rows = table->n_rows;
    if (n_rows <= SMALL_TABLE_ROWS)
        return 0;
    AUTO_FREE RankedRow *rows = reallocarray(NULL, n_rows, sizeof *rows);
    if (!rows)
        return -ENOMEM;
    for (size_t i = 0; i < n_rows; i++) {
        memcpy(rows[i].keys, table_keys(table, i), sizeof rows[i].keys);
        rows[i].ns = table_values(table, i)[BLAME_NS];
    }
    ARRAY_SORT(rows, n_rows, compare_rows);

    size_t n_victims = 1;
    for (size_t first = 0; (first = end_of_victim(rows, n_rows, first)) < n_rows;)
        n_victims++;
    size_t limit = MIN(MAX(CULPRITS_IN_TABLE / n_victims, CULPRITS_LEAST), CULPRITS_MOST);
    for (size_t first = 0, end; first < n_rows; first = end) {
        end = end_of_victim(rows, n_rows, first);
        if (pool_lesser_culprits(epoch, rows + first, end - first, limit) < 0)
            return -ENOMEM;
    }

    CLEANUP(table_clear) Table bounded = {.schema = table->schema};
    for (size_t i = 0; i < n_rows; i++)
        if (table_merge_row(&bounded, rows[i].keys, &rows[i].ns) < 0)
            return -ENOMEM;
    table_swap_rows(table, &bounded);
    return 0;
}

static const KeyColumn blame_keys[] = {{"victim", KEY_CGROUP, 1}, {"kind", KEY_NUMBER, 2}, {"culprit", KEY_CGROUP, 3}};
static const ValueColumn blame_values[] = {{"ns", MERGE_SUM, 1}};
const Schema blame_schema = {.name = "blame", SCHEMA_COLUMNS(blame_keys, blame_values), .bound = bound_blame};

static const KeyColumn starving_keys[] = {{"cgroup", KEY_CGROUP, 1}, {"holder", KEY_CGROUP, 2}};
static const ValueColumn starving_values[] = {{"longest_ns", MERGE_MAX, 1}};
const Schema starving_schema = {.name = "starving", SCHEMA_COLUMNS(starving_keys, starving_values)};
