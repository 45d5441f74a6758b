#include "collect/counters-maps.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/mman.h>

enum {
    MAP_PLACES,
    MAP_CPUS,
    MAP_EVENTS,
};

const char *const counter_map_names[N_COUNTER_MAPS] = {"counter_places", "counter_cpus", "counter_events"};

struct CounterMaps {
    int fds[N_COUNTER_MAPS];
    struct counter_place *places;
    struct counter_cpu *cpus;
    uint32_t n_cpus;
};

static uint32_t count_places(uint32_t n_cpus) {
    return 2 * n_cpus * counter_places_per_table(n_cpus);
}

int counter_maps_prepare(struct bpf_object *object, uint32_t n_possible_cpus, Error *error) {
    const uint32_t sizes[N_COUNTER_MAPS] = {count_places(n_possible_cpus), n_possible_cpus,
                                            n_possible_cpus * COUNTER_SLOT_LIMIT};
    for (size_t i = 0; i < N_COUNTER_MAPS; i++) {
        struct bpf_map *map = bpf_object__find_map_by_name(object, counter_map_names[i]);
        int r = map ? bpf_map__set_max_entries(map, sizes[i]) : -ENOENT;
        if (r < 0)
            return error_system(error, r, "cannot size the BPF map %s", counter_map_names[i]);
    }
    return 0;
}

static int take_place(struct counter_place *place, struct counter_cell_key key, CounterCells *cells) {
    int r = counter_cells_reserve(cells, 1);
    if (r >= 0) {
        cells->keys[cells->n_cells] = key;
        cells->cells[cells->n_cells++] = place->cell;
    }
    *place = (struct counter_place){0};
    return r;
}

/* Leaves the table empty even if it fails. */
static int drain_table(struct counter_place *table, uint32_t cpu, bool is_online, CounterCells *cells) {
    int r = 0;
    for (uint32_t number = table[COUNTER_PLACE_OTHER].next; number;) {
        struct counter_place *place = &table[number];
        number = place->next;
        r |= take_place(place, (struct counter_cell_key){place->key.cgroup_id, cpu, place->key.thinning}, cells);
    }
    table[COUNTER_PLACE_OTHER].next = 0;
    if (is_online || table[COUNTER_PLACE_IDLE].cell.ran_ns)
        r |= take_place(&table[COUNTER_PLACE_IDLE], (struct counter_cell_key){COUNTER_CGROUP_IDLE, cpu}, cells);
    if (table[COUNTER_PLACE_OTHER].cell.ran_ns)
        r |= take_place(&table[COUNTER_PLACE_OTHER], (struct counter_cell_key){COUNTER_CGROUP_OTHER, cpu}, cells);
    return r;
}

int counter_maps_drain(CounterMaps *maps, unsigned half, const CpuSet *online, CounterCells *cells, Error *error) {
    size_t n_places = counter_places_per_table(maps->n_cpus);
    int r = 0;
    for (uint32_t cpu = 0; cpu < maps->n_cpus; cpu++)
        r |= drain_table(maps->places + (cpu * 2 + half) * n_places, cpu, cpuset_has(online, cpu), cells);
    return r < 0 ? error_no_memory(error) : 0;
}

static int attach(CounterMaps *maps, const int *fds, uint32_t n_cpus, const CpuSet *online, Error *error) {
    for (size_t i = 0; i < N_COUNTER_MAPS; i++) {
        maps->fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, 3);
        if (maps->fds[i] < 0)
            return error_system(error, errno, "cannot keep the BPF map %s", counter_map_names[i]);
    }
    void *cpus = mmap(NULL, n_cpus * sizeof *maps->cpus, PROT_READ | PROT_WRITE, MAP_SHARED, maps->fds[MAP_CPUS], 0);
    if (cpus == MAP_FAILED)
        return error_system(error, errno, "cannot map the state of the counters");
    maps->cpus = cpus;
    maps->n_cpus = n_cpus;
    void *places = mmap(NULL, count_places(n_cpus) * sizeof *maps->places, PROT_READ | PROT_WRITE, MAP_SHARED,
                        maps->fds[MAP_PLACES], 0);
    if (places == MAP_FAILED)
        return error_system(error, errno, "cannot map the tables of counts");
    maps->places = places;

    /* An earlier attachment may have left cells behind. */
    CLEANUP(counter_cells_clear) CounterCells stale = {0};
    int r = counter_maps_drain(maps, 0, online, &stale, error);
    return r < 0 ? r : counter_maps_drain(maps, 1, online, &stale, error);
}

int counter_maps_attach(const int *fds, uint32_t n_possible_cpus, const CpuSet *online, CounterMaps **ret,
                        Error *error) {
    CounterMaps *maps = malloc(sizeof *maps);
    if (!maps)
        return error_no_memory(error);
    *maps = (CounterMaps){.fds = {-1, -1, -1}};
    int r = attach(maps, fds, n_possible_cpus, online, error);
    *ret = r < 0 ? counter_maps_detach(maps) : maps;
    return r;
}

static void empty_slots(CounterMaps *maps, uint32_t cpu, uint32_t first, uint32_t end) {
    for (uint32_t slot = first; slot < end; slot++)
        bpf_map_delete_elem(maps->fds[MAP_EVENTS], &(uint32_t){cpu * COUNTER_SLOT_LIMIT + slot});
}

static void replace_setup(CounterMaps *maps, uint32_t cpu, uint64_t setup) {
    uint64_t old = __atomic_exchange_n(&maps->cpus[cpu].setup, setup, __ATOMIC_SEQ_CST);
    empty_slots(maps, cpu, COUNTER_SETUP_SLOTS(setup), COUNTER_SETUP_SLOTS(old));
}

CounterMaps *counter_maps_detach(CounterMaps *maps) {
    if (!maps)
        return NULL;
    for (uint32_t cpu = 0; cpu < maps->n_cpus; cpu++)
        replace_setup(maps, cpu, 0);
    if (maps->places)
        munmap(maps->places, count_places(maps->n_cpus) * sizeof *maps->places);
    if (maps->cpus)
        munmap(maps->cpus, maps->n_cpus * sizeof *maps->cpus);
    for (size_t i = 0; i < N_COUNTER_MAPS; i++)
        closep(&maps->fds[i]);
    free(maps);
    return NULL;
}

int counter_maps_fill(CounterMaps *maps, uint32_t cpu, const int *event_fds, uint32_t n_slots, Error *error) {
    for (uint32_t slot = 0; slot < n_slots; slot++) {
        uint32_t key = cpu * COUNTER_SLOT_LIMIT + slot;
        int r = bpf_map_update_elem(maps->fds[MAP_EVENTS], &key, &event_fds[slot], BPF_ANY);
        if (r < 0) {
            empty_slots(maps, cpu, 0, slot);
            return error_system(error, r, "cannot hand the counters of CPU %u to the switch hook", cpu);
        }
    }
    return 0;
}

void counter_maps_withdraw(CounterMaps *maps, uint32_t cpu) {
    replace_setup(maps, cpu, 0);
}

void counter_maps_publish(CounterMaps *maps, uint32_t cpu, uint64_t setup, int64_t enabled_ns, uint64_t budget_ppm) {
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
