#include "model/table-fold.h"

#include <math.h>
#include <string.h>

#include "model/cgroup-set.h"

typedef struct WeighedRow {
    double weight;
    size_t row;
} WeighedRow;

static int compare_heaviest_first(const void *a, const void *b) {
    const WeighedRow *left = a;
    const WeighedRow *right = b;
    return COMPARE(right->weight, left->weight) ?: COMPARE(left->row, right->row);
}

/* Rows that have no name to lose do not count towards the limit. */
static int fold_step(const Table *table, const Folding *folding, size_t first_folded, Name other, Table *kept,
                     Table *folded) {
    const Schema *schema = table->schema;
    AUTO_FREE WeighedRow *order = calloc(table->n_rows + 1, sizeof *order);
    if (!order)
        return -ENOMEM;
    for (size_t row = 0; row < table->n_rows; row++)
        order[row] = (WeighedRow){folding->weigh(table, row, folding->context), row};
    qsort(order, table->n_rows, sizeof *order, compare_heaviest_first);

    size_t n_kept = 0;
    for (size_t i = 0; i < table->n_rows; i++) {
        uint32_t keys[TABLE_KEY_LIMIT] = {0};
        memcpy(keys, table_keys(table, order[i].row), schema->n_keys * sizeof *keys);
        bool keep = isinf(order[i].weight) || (keys[first_folded] != other && n_kept++ < folding->row_limit);
        for (size_t key = first_folded; !keep && key < schema->n_keys; key++)
            keys[key] = key_is_name(schema->keys[key].kind) ? other : 0;
        if (table_merge_row(keep ? kept : folded, keys, table_values(table, order[i].row)) < 0)
            return -ENOMEM;
    }
    return 0;
}

int section_fold_lightest(Epoch *epoch, Section section, const Folding *folding) {
    Table *table = &epoch->tables[section];
    if (table->n_rows <= folding->row_limit)
        return 0;
    Name other;
    if (names_add(&epoch->names, CGROUP_OTHER, &other) < 0)
        return -ENOMEM;

    CLEANUP(table_clear) Table bounded = {.schema = table->schema};
    CLEANUP(table_clear) Table left = {.schema = table->schema};
    for (size_t step = 0; step < folding->n_steps; step++) {
        CLEANUP(table_clear) Table folded = {.schema = table->schema};
        if (fold_step(step == 0 ? table : &left, folding, folding->first_folded[step], other, &bounded,
                      step + 1 < folding->n_steps ? &folded : &bounded) < 0)
            return -ENOMEM;
        table_swap_rows(&left, &folded);
    }
    table_swap_rows(table, &bounded);
    return 0;
}
