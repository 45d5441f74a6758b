#include "collect/counters-maps.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/mman.h>

#define DRAIN_BATCH 64U

/* The first two are the halves. */
enum {
    MAP_CPUS = 2,
    MAP_EVENTS,
};

const char *const counter_map_names[N_COUNTER_MAPS] = {"counter_cells_0", "counter_cells_1", "counter_cpus",
                                                       "counter_events"};

struct CounterMaps {
    int fds[N_COUNTER_MAPS];
    struct counter_cpu *cpus;
    uint32_t n_cpus;
};

static uint32_t cell_capacity(uint32_t n_possible_cpus) {
    return MIN(MAX(256 * n_possible_cpus, 1024U), 16384U);
}

int counter_maps_prepare(struct bpf_object *object, uint32_t n_possible_cpus, Error *error) {
    uint32_t n_cells = cell_capacity(n_possible_cpus) + 2 * n_possible_cpus;
    const uint32_t sizes[N_COUNTER_MAPS] = {n_cells, n_cells, n_possible_cpus, n_possible_cpus * COUNTER_SLOT_LIMIT};
    for (size_t i = 0; i < N_COUNTER_MAPS; i++) {
        struct bpf_map *map = bpf_object__find_map_by_name(object, counter_map_names[i]);
        int r = map ? bpf_map__set_max_entries(map, sizes[i]) : -ENOENT;
        if (r < 0)
            return error_system(error, r, "cannot size the BPF map %s", counter_map_names[i]);
    }
    return 0;
}

/* Takes the room for the idle task and for the overflow before any cgroup can. */
static int reserve_cells(int map_fd, const CpuSet *online, Error *error) {
    uint32_t n_cells = 0;
    size_t n_wanted = 2 * cpuset_count(online);
    AUTO_FREE struct counter_cell_key *keys = calloc(n_wanted + 1, sizeof *keys);
    AUTO_FREE struct counter_cell *cells = calloc(n_wanted + 1, sizeof *cells);
    if (!keys || !cells)
        return error_no_memory(error);
    CPUSET_FOREACH(cpu, online) {
        keys[n_cells++] = (struct counter_cell_key){.cgroup_id = COUNTER_CGROUP_IDLE, .cpu = cpu};
        keys[n_cells++] = (struct counter_cell_key){.cgroup_id = COUNTER_CGROUP_OTHER, .cpu = cpu};
    }
    int r = bpf_map_update_batch(map_fd, keys, cells, &n_cells, NULL);
    return r < 0 ? error_system(error, r, "cannot prepare the BPF map of counts") : 0;
}

int counter_maps_drain(CounterMaps *maps, unsigned half, const CpuSet *online, CounterCells *cells, Error *error) {
    uint32_t position = 0;
    for (int r = 0; r != -ENOENT;) {
        uint32_t n_cells = MAX(DRAIN_BATCH, (uint32_t)cells->n_cells);
        if (counter_cells_reserve(cells, n_cells) < 0)
            return error_no_memory(error);
        r = bpf_map_lookup_and_delete_batch(maps->fds[half], &position, &position, cells->keys + cells->n_cells,
                                            cells->cells + cells->n_cells, &n_cells, NULL);
        if (r < 0 && r != -ENOENT)
            return error_system(error, r, "cannot read the BPF map of counts");
        cells->n_cells += n_cells;
    }
    return reserve_cells(maps->fds[half], online, error);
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
    *maps = (CounterMaps){.fds = {-1, -1, -1, -1}};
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
