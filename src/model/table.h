/*
 * Every section of an epoch is a table: rows of 64-bit values, found by a few 32-bit keys. A schema describes the
 * columns once, and merging, packing and exporting all walk it.
 *
 * A stored column is known by its id, never by its position. Ids run from 1 to 255, apart for a section's keys and its
 * values, and are never changed or used again. As in a C enum, a column that gives none has one more than the column
 * before it. To add a column, put it anywhere and give it the next free id: readers that do not know it skip it. In
 * epochs that lack it, a value is not measured and a key is 0 or the empty name.
 */
#pragma once

#include "base/array.h"
#include "base/hash-index.h"

#define TABLE_KEY_LIMIT 16

typedef enum KeyKind {
    KEY_NUMBER,
    KEY_CPU,    /* a number below CPU_NUMBER_LIMIT */
    KEY_NAME,   /* a Name of the same epoch */
    KEY_CGROUP, /* a Name that is a cgroup's path, a stand-in such as CGROUP_OTHER, or empty */
    KEY_PARENT, /* only as the last key: 0, or one more than the number of an earlier row. The rows form trees. */
} KeyKind;

static inline bool key_is_name(KeyKind kind) {
    return kind == KEY_NAME || kind == KEY_CGROUP;
}

typedef struct KeyColumn {
    const char *name;
    KeyKind kind;
    uint8_t id;
} KeyColumn;

typedef enum MergeRule {
    MERGE_SUM,
    MERGE_MAX,
    MERGE_LATEST, /* the later epoch's value wins */
} MergeRule;

typedef struct ValueColumn {
    const char *name;
    MergeRule rule;
    uint8_t id;
} ValueColumn;

typedef struct Epoch Epoch;

typedef struct Schema {
    const char *name;
    const KeyColumn *keys;
    size_t n_keys;
    const ValueColumn *values;
    size_t n_values;
    /* Detail that other sections hold the totals of. Older history drops it when space is short. */
    bool is_detail;
    /* Optional: folds the least important rows into "other" ones, keeping totals, before an epoch is stored. */
    int (*bound)(Epoch *epoch);
} Schema;

#define SCHEMA_COLUMNS(key_columns, value_columns)                                       \
    .keys = (key_columns), .n_keys = N_ELEMENTS(key_columns), .values = (value_columns), \
    .n_values = N_ELEMENTS(value_columns)

#define TABLE_COLUMN_LIMIT UINT8_MAX

/* Gives the id of each column, the keys first. */
void schema_column_ids(const Schema *schema, uint8_t ret_ids[TABLE_COLUMN_LIMIT]);

/* Rows keep the order in which they were added. */
typedef struct Table {
    const Schema *schema;
    /* How much time the rows cover. 0 means not measured; an empty table with more means measured as nothing. */
    uint64_t covered_ns;
    uint64_t *unmeasured_ns; /* how much of that each value column lacks; NULL while none lacks any */
    size_t n_rows;
    uint32_t *keys;
    uint64_t *values;
    size_t key_capacity;
    size_t value_capacity;
    HashIndex index;
} Table;

/* Frees the rows and the coverage; keeps the schema. */
void table_clear(Table *table);

/* The same, but keeps the memory. */
void table_reset(Table *table);

/* How much time a value column covers: the table's, less what it lacks. 0 means not measured, and its values are 0. */
static inline uint64_t table_column_covered_ns(const Table *table, size_t column) {
    return table->covered_ns - (table->unmeasured_ns ? MIN(table->unmeasured_ns[column], table->covered_ns) : 0);
}

/* Notes that a value column lacks so much more of the table's coverage. Returns 0 or -ENOMEM. */
MUST_CHECK int table_add_unmeasured(Table *table, size_t column, uint64_t ns);

/* Exchanges the rows of two tables of one schema; each keeps its coverage. For rebuilding a table under new keys. */
void table_swap_rows(Table *a, Table *b);

/* Returns 0 or -ENOMEM, as the next does. */
MUST_CHECK int table_reserve(Table *table, size_t n_rows);

/*
 * Adds zeroed rows whose keys are known to be new. It leaves them out of the index until the next table_upsert(), so it
 * is for rows that are walked: table_find() takes long to find them.
 */
MUST_CHECK int table_append(Table *table, const uint32_t *keys, size_t n_rows);

/* Finds the row with these keys or adds it, zeroed. Returns 0 or -ENOMEM. */
MUST_CHECK int table_upsert(Table *table, const uint32_t *keys, size_t *ret_row);

/* The same, giving the row's values, which move at the next addition; NULL without memory. */
MUST_CHECK uint64_t *table_row(Table *table, const uint32_t *keys);

/* The values of the row with these keys, or NULL. */
const uint64_t *table_find(const Table *table, const uint32_t *keys);

/* Merges one row of values into the row with these keys, by each column's rule. Returns 0 or -ENOMEM. */
MUST_CHECK int table_merge_row(Table *table, const uint32_t *keys, const uint64_t *values);

static inline bool schema_is_tree(const Schema *schema) {
    return schema->n_keys > 0 && schema->keys && schema->keys[schema->n_keys - 1].kind == KEY_PARENT;
}

/* Takes the rows of one table into another, in order and all of them. Start with the first member. */
typedef struct RowCopier {
    Table *into;
    ARRAY_OF(uint32_t) copies; /* of a tree: what each row has become, as a KEY_PARENT */
} RowCopier;

void row_copier_clear(RowCopier *copier);

/* As table_upsert(), once it has turned a parent among the keys into its copy. */
MUST_CHECK int row_copier_upsert(RowCopier *copier, uint32_t *keys, size_t *ret_row);
MUST_CHECK int row_copier_merge(RowCopier *copier, uint32_t *keys, const uint64_t *values);

/* Builds a key in place: table_row(table, KEYS(cgroup, cpu)). */
#define KEYS(...) ((const uint32_t[]){__VA_ARGS__})

static inline const uint32_t *table_keys(const Table *table, size_t row) {
    return table->keys + row * table->schema->n_keys;
}

static inline uint64_t *table_values(const Table *table, size_t row) {
    return table->values + row * table->schema->n_values;
}

/* Sums saturate: a wrapped total would look plausible. */
static inline uint64_t value_merge(MergeRule rule, uint64_t earlier, uint64_t later) {
    uint64_t sum;
    if (rule == MERGE_SUM)
        return __builtin_add_overflow(earlier, later, &sum) ? UINT64_MAX : sum;
    return rule == MERGE_MAX ? MAX(earlier, later) : later;
}

static inline void sum_add(uint64_t *sum, uint64_t more) {
    *sum = value_merge(MERGE_SUM, *sum, more);
}

void values_merge(const Schema *schema, uint64_t *into, const uint64_t *later);
