#include "model/table.h"

#include <string.h>

#include "base/array.h"

void schema_column_ids(const Schema *schema, uint8_t ret_ids[TABLE_COLUMN_LIMIT]) {
    for (size_t i = 0; i < schema->n_keys + schema->n_values; i++) {
        uint8_t declared = i < schema->n_keys ? schema->keys[i].id : schema->values[i - schema->n_keys].id;
        ret_ids[i] = declared ? declared : i == 0 || i == schema->n_keys ? 1 : (uint8_t)(ret_ids[i - 1] + 1);
    }
}

void table_clear(Table *table) {
    free(table->unmeasured_ns);
    free(table->keys);
    free(table->values);
    hash_index_clear(&table->index);
    *table = (Table){.schema = table->schema};
}

void table_reset(Table *table) {
    free(TAKE_PTR(table->unmeasured_ns));
    hash_index_reset(&table->index);
    table->covered_ns = table->n_rows = 0;
}

int table_add_unmeasured(Table *table, size_t column, uint64_t ns) {
    if (ns == 0)
        return 0;
    if (!table->unmeasured_ns)
        table->unmeasured_ns = calloc(table->schema->n_values, sizeof *table->unmeasured_ns);
    if (!table->unmeasured_ns)
        return -ENOMEM;
    sum_add(&table->unmeasured_ns[column], ns);
    return 0;
}

static Table with_coverage_of(Table rows, const Table *coverage) {
    rows.covered_ns = coverage->covered_ns;
    rows.unmeasured_ns = coverage->unmeasured_ns;
    return rows;
}

void table_swap_rows(Table *a, Table *b) {
    Table new_a = with_coverage_of(*b, a);
    *b = with_coverage_of(*a, b);
    *a = new_a;
}

static size_t key_bytes(const Table *table) {
    return table->schema->n_keys * sizeof *table->keys;
}

/* Keys are a few words long, which memcmp() takes longer to dispatch than to compare. */
static bool same_keys(const uint32_t *a, const uint32_t *b, size_t n) {
    uint32_t difference = 0;
    for (size_t i = 0; i < n; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}

static bool find(const Table *table, const uint32_t *keys, uint32_t hash, size_t *ret_row) {
    uint32_t row;
    for (size_t probe = 0; hash_index_next(&table->index, hash, &probe, &row);)
        if (same_keys(table_keys(table, row), keys, table->schema->n_keys)) {
            *ret_row = row;
            return true;
        }
    return false;
}

static int index_appended_rows(Table *table) {
    for (size_t row = table->index.n_entries; row < table->n_rows; row++)
        if (hash_index_insert(&table->index, hash_words(table_keys(table, row), table->schema->n_keys), (uint32_t)row) <
            0)
            return -ENOMEM;
    return 0;
}

const uint64_t *table_find(const Table *table, const uint32_t *keys) {
    size_t row;
    if (find(table, keys, hash_words(keys, table->schema->n_keys), &row))
        return table_values(table, row);
    for (row = table->index.n_entries; row < table->n_rows; row++)
        if (same_keys(table_keys(table, row), keys, table->schema->n_keys))
            return table_values(table, row);
    return NULL;
}

int table_reserve(Table *table, size_t n_rows) {
    const Schema *schema = table->schema;
    if (n_rows >= UINT32_MAX || ARRAY_RESERVE(table->keys, table->key_capacity, n_rows * schema->n_keys) < 0)
        return -ENOMEM;
    return ARRAY_RESERVE(table->values, table->value_capacity, n_rows * schema->n_values);
}

int table_append(Table *table, const uint32_t *keys, size_t n_rows) {
    const Schema *schema = table->schema;
    if (table_reserve(table, table->n_rows + n_rows) < 0)
        return -ENOMEM;
    memcpy(table->keys + table->n_rows * schema->n_keys, keys, n_rows * key_bytes(table));
    memset(table_values(table, table->n_rows), 0, n_rows * schema->n_values * sizeof *table->values);
    table->n_rows += n_rows;
    return 0;
}

int table_upsert(Table *table, const uint32_t *keys, size_t *ret_row) {
    if (index_appended_rows(table) < 0)
        return -ENOMEM;
    uint32_t hash = hash_words(keys, table->schema->n_keys);
    if (find(table, keys, hash, ret_row))
        return 0;
    if (table_append(table, keys, 1) < 0)
        return -ENOMEM;
    *ret_row = table->n_rows - 1;
    int r = hash_index_insert(&table->index, hash, (uint32_t)*ret_row);
    table->n_rows -= r < 0;
    return r;
}

uint64_t *table_row(Table *table, const uint32_t *keys) {
    size_t row;
    return table_upsert(table, keys, &row) < 0 ? NULL : table_values(table, row);
}

void values_merge(const Schema *schema, uint64_t *into, const uint64_t *later) {
    for (size_t i = 0; i < schema->n_values; i++)
        into[i] = value_merge(schema->values[i].rule, into[i], later[i]);
}

int table_merge_row(Table *table, const uint32_t *keys, const uint64_t *values) {
    uint64_t *row = table_row(table, keys);
    if (!row)
        return -ENOMEM;
    values_merge(table->schema, row, values);
    return 0;
}

void row_copier_clear(RowCopier *copier) {
    free(copier->copies.items);
}

int row_copier_upsert(RowCopier *copier, uint32_t *keys, size_t *ret_row) {
    if (!schema_is_tree(copier->into->schema))
        return table_upsert(copier->into, keys, ret_row);
    uint32_t *parent = &keys[copier->into->schema->n_keys - 1];
    *parent = *parent > 0 && *parent <= copier->copies.n ? copier->copies.items[*parent - 1] : 0;
    return table_upsert(copier->into, keys, ret_row) ?: ARRAY_APPEND(copier->copies, (uint32_t)*ret_row + 1);
}

int row_copier_merge(RowCopier *copier, uint32_t *keys, const uint64_t *values) {
    size_t row;
    if (row_copier_upsert(copier, keys, &row) < 0)
        return -ENOMEM;
    values_merge(copier->into->schema, table_values(copier->into, row), values);
    return 0;
}
