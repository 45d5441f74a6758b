#include "collect/switch/switch-tables.h"

#include <string.h>

const size_t table_row_sizes[TABLE_KINDS] = {
    [TABLE_CELLS] = sizeof(struct switch_cell),    [TABLE_PAIRS] = sizeof(struct switch_pair),
    [TABLE_PLACES] = sizeof(struct counter_place), [TABLE_THREADS] = sizeof(struct thread_pair),
    [TABLE_LONGEST] = sizeof(struct longest_wait),
};

void *switch_table_rows(const SwitchTables *tables, const struct table *table, enum table_kind kind) {
    char *array = table->first < TABLE_INDEX_LIMIT ? tables->first_arrays[kind]
                                                   : tables->extensions[table->first >= TABLE_EXTENSION(1)][kind];
    return array + table->first % TABLE_INDEX_LIMIT * table_row_sizes[kind];
}

void switch_table_empty(const SwitchTables *tables, struct table *table, enum table_kind kind) {
    table->n_refused = 0;
    if (table->n_used == 0)
        return;
    char *rows = switch_table_rows(tables, table, kind);
    size_t size = table_row_sizes[kind];
    for (size_t slot = 0; slot < table->n_used; slot++) {
        const struct table_row *row = (void *)(rows + slot * size);
        struct table_row *bucket = (void *)(rows + table_bucket(row->id, row->tag, table->n_slots) * size);
        bucket->head = 0;
    }
    memset(rows, 0, table->n_used * size);
    table->n_used = 0;
}
