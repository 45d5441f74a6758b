#include "collect/counters-maps.h"

#include <bpf/libbpf.h>

#include "bpf/counters-shared.h"

const char *const counter_map_names[N_COUNTER_MAPS] = {"counter_cells_0", "counter_cells_1", "counter_cpus",
                                                       "counter_events"};

static uint32_t cell_capacity(uint32_t n_possible_cpus) {
    return MIN(MAX(256 * n_possible_cpus, 1024U), 16384U) + 2 * n_possible_cpus;
}

int counter_maps_prepare(struct bpf_object *object, uint32_t n_possible_cpus, Error *error) {
    const uint32_t sizes[N_COUNTER_MAPS] = {cell_capacity(n_possible_cpus), cell_capacity(n_possible_cpus),
                                            n_possible_cpus, n_possible_cpus * COUNTER_SLOT_LIMIT};
    for (size_t i = 0; i < N_COUNTER_MAPS; i++) {
        struct bpf_map *map = bpf_object__find_map_by_name(object, counter_map_names[i]);
        int r = map ? bpf_map__set_max_entries(map, sizes[i]) : -ENOENT;
        if (r < 0)
            return error_system(error, r, "cannot size the BPF map %s", counter_map_names[i]);
    }
    return 0;
}
