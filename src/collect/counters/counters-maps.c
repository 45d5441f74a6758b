#include "collect/counters/counters-maps.h"

#include <bpf/bpf.h>

int counter_maps_drain(CounterMaps *maps, unsigned half, CounterCells *cells) {
    int r = 0;
    for (uint32_t cpu = 0; cpu < maps->tables->n_cpus; cpu++) {
        struct table *table = switch_table(maps->tables, cpu, half, TABLE_PLACES);
        const struct counter_place *places = switch_table_rows(maps->tables, table, TABLE_PLACES);
        for (const struct counter_place *place = places; place < places + table->n_used; place++) {
            struct counter_cell *taken =
                counter_cells_add(cells, (struct counter_cell_key){place->row.id, cpu, place->row.tag});
            if (taken)
                *taken = place->cell;
            else
                r = -ENOMEM;
        }
        switch_table_empty(maps->tables, table, TABLE_PLACES);
    }
    return r;
}

int counter_maps_attach(CounterMaps *maps, const CollectContext *context, Error *error) {
    SwitchMaps *shared = switch_probe_maps(context->probe);
    CounterMaps attached = {
        .n_cpus = context->n_possible_cpus,
        .events_fd = shared->fds.fds[SWITCH_FD_COUNTER_EVENTS],
        .tables = &shared->tables,
        .reports = switch_maps_share(shared, SWITCH_FD_REPORTS),
        .cpus = switch_maps_share(shared, SWITCH_FD_COUNTER_CPUS),
    };
    if (!attached.reports || !attached.cpus || !switch_maps_share(shared, SWITCH_FD_COUNTER_PLACES))
        return error_system(error, errno, "cannot map the tables of counts");

    /* An earlier attachment may have left cells behind. */
    for (uint32_t cpu = 0; cpu < attached.tables->n_cpus; cpu++)
        for (unsigned half = 0; half < N_SWITCH_HALVES; half++)
            switch_table_empty(attached.tables, switch_table(attached.tables, cpu, half, TABLE_PLACES), TABLE_PLACES);
    *maps = attached;
    return 0;
}

static void empty_slots(CounterMaps *maps, uint32_t cpu, uint32_t first, uint32_t end) {
    for (uint32_t slot = first; slot < end; slot++)
        bpf_map_delete_elem(maps->events_fd, &(uint32_t){cpu * COUNTER_SLOT_LIMIT + slot});
}

static void replace_setup(CounterMaps *maps, uint32_t cpu, uint64_t setup) {
    uint64_t old = __atomic_exchange_n(&maps->cpus[cpu].setup, setup, __ATOMIC_SEQ_CST);
    empty_slots(maps, cpu, COUNTER_SETUP_SLOTS(setup), COUNTER_SETUP_SLOTS(old));
}

void counter_maps_detach(CounterMaps *maps) {
    for (uint32_t cpu = 0; cpu < maps->n_cpus; cpu++)
        replace_setup(maps, cpu, 0);
    *maps = (CounterMaps){0};
}

int counter_maps_fill(CounterMaps *maps, uint32_t cpu, const int *event_fds, uint32_t n_slots, Error *error) {
    for (uint32_t slot = 0; cpu < maps->n_cpus && slot < n_slots; slot++) {
        uint32_t key = cpu * COUNTER_SLOT_LIMIT + slot;
        int r = bpf_map_update_elem(maps->events_fd, &key, &event_fds[slot], BPF_ANY);
        if (r < 0) {
            empty_slots(maps, cpu, 0, slot);
            return error_system(error, r, "cannot hand the counters of CPU %u to the switch hook", cpu);
        }
    }
    return 0;
}

void counter_maps_withdraw(CounterMaps *maps, uint32_t cpu) {
    if (cpu < maps->n_cpus)
        replace_setup(maps, cpu, 0);
}

void counter_maps_publish(CounterMaps *maps, uint32_t cpu, uint64_t setup, int64_t enabled_ns, uint64_t budget_ppm) {
    if (cpu >= maps->n_cpus)
        return;
    struct counter_cpu *state = &maps->cpus[cpu];
    if (state->setup == 0)
        state->slice_start_ns = (uint64_t)enabled_ns;
    state->enabled_ns = (uint64_t)enabled_ns;
    state->price = howmany(1000000, budget_ppm);
    replace_setup(maps, cpu, setup);
}

void counter_maps_cost(const CounterMaps *maps, uint64_t *ret_n_readings, uint64_t *ret_spent_ns) {
    *ret_n_readings = *ret_spent_ns = 0;
    for (uint32_t cpu = 0; cpu < maps->n_cpus; cpu++) {
        *ret_n_readings += maps->cpus[cpu].n_readings;
        *ret_spent_ns += maps->cpus[cpu].spent_ns;
    }
}
