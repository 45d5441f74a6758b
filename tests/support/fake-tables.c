#include "tests/support/fake-tables.h"

#include <string.h>

#include "tests/support/need.h"

static void *zeroed(size_t n, size_t size) {
    void *memory = calloc(n, size);
    need(memory ? 0 : -ENOMEM);
    return memory;
}

void fake_tables_start(FakeTables *fake, uint32_t n_cpus) {
    size_t halves_size = (size_t)n_cpus * N_SWITCH_HALVES * sizeof(struct tables);
    *fake = (FakeTables){.tables = {n_cpus, aligned_alloc(_Alignof(struct tables), halves_size)},
                         .reports = zeroed(n_cpus, sizeof *fake->reports)};
    fake->drain = (SwitchDrain){&fake->tables, fake->reports, zeroed(n_cpus, sizeof(SwitchAdvance))};
    need(fake->tables.halves ? 0 : -ENOMEM);
    memset(fake->tables.halves, 0, halves_size);
    for (uint32_t cpu = 0; cpu < n_cpus; cpu++)
        need(cpuset_add(&fake->online, cpu));
    need(switch_sizing_init(&fake->sizing, n_cpus, n_cpus, &fake->online));
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        fake->tables.first_arrays[kind] = zeroed(fake->sizing.n_first_rows[kind], table_row_sizes[kind]);
        for (uint32_t cpu = 0; cpu < n_cpus; cpu++)
            *switch_table(&fake->tables, cpu, 0, kind) = switch_sizing_home(&fake->sizing, cpu, 0, kind);
    }
}

void fake_tables_stop(FakeTables *fake) {
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        free(fake->tables.first_arrays[kind]);
    free(fake->tables.halves);
    free(fake->reports);
    free(fake->drain.advances);
    switch_sizing_clear(&fake->sizing);
    cpuset_clear(&fake->online);
}

static void *take_row(FakeTables *fake, uint32_t cpu, enum table_kind kind, uint64_t id, uint32_t tag) {
    struct table *table = switch_table(&fake->tables, cpu, 0, kind);
    char *rows = switch_table_rows(&fake->tables, table, kind);
    need(table->n_used < table->n_slots ? 0 : -ENOMEM);
    struct table_row *row = (void *)(rows + table->n_used * table_row_sizes[kind]);
    struct table_row *bucket = (void *)(rows + table_bucket(id, tag, table->n_slots) * table_row_sizes[kind]);
    *row = (struct table_row){id, tag, bucket->head, row->head};
    bucket->head = (uint16_t)++table->n_used;
    return row;
}

struct switch_cell *fake_tables_cell(FakeTables *fake, uint32_t cpu, uint64_t cgroup) {
    return take_row(fake, cpu, TABLE_CELLS, cgroup, cpu * N_SWITCH_HALVES);
}

void fake_tables_pair(FakeTables *fake, const struct switch_cell *victim, uint64_t culprit, uint64_t ns) {
    uint32_t index = (uint32_t)(victim - (struct switch_cell *)fake->tables.first_arrays[TABLE_CELLS]);
    struct switch_pair *pair = take_row(fake, victim->row.tag / N_SWITCH_HALVES, TABLE_PAIRS, culprit, index);
    pair->ns = ns;
}
