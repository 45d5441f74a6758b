/* The switch probe's tables in the daemon's memory. bpf/tables-shared.h describes them. */
#pragma once

#include "base/macro.h"
#include "bpf/counters-shared.h"
#include "bpf/switch-shared.h"

/* The switch probe books into one half of its tables while the daemon empties the other. */
#define N_SWITCH_HALVES 2

extern const size_t table_row_sizes[TABLE_KINDS];

/* The most bytes for the extensions of one half. */
static inline size_t switch_tables_budget(size_t n_cpus) {
    return MAX((size_t)32 << 20, n_cpus * ((size_t)512 << 10));
}

typedef struct SwitchTables {
    uint32_t n_cpus; /* on those from here on, the probe does not run */
    struct tables *halves;
    void *first_arrays[TABLE_KINDS];
    void *extensions[N_SWITCH_HALVES][TABLE_KINDS];
} SwitchTables;

static inline struct table *switch_table(const SwitchTables *tables, uint32_t cpu, unsigned half,
                                         enum table_kind kind) {
    return &tables->halves[cpu * N_SWITCH_HALVES + half].of[kind];
}

/* The table's rows, of which the first `n_used` hold something. */
void *switch_table_rows(const SwitchTables *tables, const struct table *table, enum table_kind kind);

void switch_table_empty(const SwitchTables *tables, struct table *table, enum table_kind kind);
