#include "collect/switch/switch-maps.h"

#include <sys/mman.h>

#include "collect/cgroups/cgroups.h"

/* NULL with errno. Pages count as resident from here on. */
static void *share(int fd, size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void unshare_memory(void **memory, size_t bytes) {
    if (*memory)
        munmap(TAKE_PTR(*memory), bytes);
}

static void move_tables(SwitchMaps *maps, unsigned half, enum table_kind kind, bool may_extend) {
    uint32_t n_rows = 0;
    for (uint32_t cpu = 0; cpu < maps->tables.n_cpus; cpu++) {
        struct table *table = switch_table(&maps->tables, cpu, half, kind);
        struct table place = may_extend ? switch_sizing_place(&maps->sizing, cpu, half, kind, &n_rows)
                                        : switch_sizing_home(&maps->sizing, cpu, half, kind);
        /* At the start the probe is running in one half already, and takes a table with slots to be there. */
        table->first = place.first;
        __atomic_store_n(&table->n_slots, place.n_slots, __ATOMIC_RELEASE);
    }
}

void *switch_maps_share(SwitchMaps *maps, unsigned map) {
    if (!maps->arrays[map])
        maps->arrays[map] = share(maps->fds.fds[map], maps->layout.array_bytes[map]);
    if (map < TABLE_KINDS)
        maps->tables.first_arrays[map] = maps->arrays[map];
    return maps->arrays[map];
}

int switch_maps_open(SwitchMaps *maps, const CollectContext *context, Error *error) {
    CLEANUP(cpuset_clear) CpuSet present = {0};
    int r = cpuset_read(&present, "/sys/devices/system/cpu/present", error);
    if (r < 0)
        return r;
    SwitchLoadRequest request = {.by_cpu_controller = context->cgroups && !cgroups_are_v2(context->cgroups)};
    CPUSET_FOREACH(cpu, &present)
        request.n_present_cpus = MIN(cpu + 1, context->n_possible_cpus);
    if (switch_sizing_init(&maps->sizing, context->n_possible_cpus, request.n_present_cpus, &context->online) < 0)
        return error_no_memory(error);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        request.n_rows[kind] = maps->sizing.n_first_rows[kind];

    maps->opener = context->opener;
    r = opener_call(maps->opener, &switch_loader_service, &request, &maps->layout, &maps->fds, error);
    if (r < 0)
        return r;
    if (!switch_maps_share(maps, SWITCH_FD_CELLS) || !switch_maps_share(maps, SWITCH_FD_PAIRS) ||
        !switch_maps_share(maps, SWITCH_FD_THREADS) || !switch_maps_share(maps, SWITCH_FD_LONGEST) ||
        !switch_maps_share(maps, SWITCH_FD_TABLES) || !switch_maps_share(maps, SWITCH_FD_REPORTS))
        return error_system(error, errno, "cannot read the BPF hook's maps");
    maps->tables.n_cpus = request.n_present_cpus;
    maps->tables.halves = maps->arrays[SWITCH_FD_TABLES];
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        for (unsigned half = 0; half < N_SWITCH_HALVES; half++)
            move_tables(maps, half, kind, false);
    return 0;
}

void switch_maps_close(SwitchMaps *maps) {
    for (size_t i = 0; i < N_SWITCH_ARRAYS; i++)
        unshare_memory(&maps->arrays[i], maps->layout.array_bytes[i]);
    for (unsigned half = 0; half < N_SWITCH_HALVES; half++)
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
            unshare_memory(&maps->tables.extensions[half][kind], maps->extension_bytes[half][kind]);
    opener_fds_close(&maps->fds);
    switch_sizing_clear(&maps->sizing);
}

static int resize(SwitchMaps *maps, unsigned half, enum table_kind kind, Error *error) {
    SwitchExtendRequest request = {kind, half};
    bool differs = false;
    for (uint32_t cpu = 0; cpu < maps->tables.n_cpus; cpu++) {
        const struct table *table = switch_table(&maps->tables, cpu, half, kind);
        struct table place = switch_sizing_place(&maps->sizing, cpu, half, kind, &request.n_rows);
        differs |= place.first != table->first || place.n_slots != table->n_slots;
    }
    if (!differs)
        return 0;

    for (uint32_t cpu = 0; cpu < maps->tables.n_cpus; cpu++)
        switch_table_empty(&maps->tables, switch_table(&maps->tables, cpu, half, kind), kind);
    move_tables(maps, half, kind, false);
    void **extension = &maps->tables.extensions[half][kind];
    size_t *bytes = &maps->extension_bytes[half][kind];
    unshare_memory(extension, *bytes);

    CLEANUP(opener_fds_close) OpenerFds opened = {.n_fds = 0};
    int r = opener_call(maps->opener, &switch_extend_service, &request, NULL, &opened, error);
    if (r < 0)
        return r;
    *bytes = request.n_rows * table_row_sizes[kind];
    if (request.n_rows > 0 && !(*extension = share(opened.fds[0], *bytes)))
        return error_system(error, errno, "cannot read the BPF hook's larger tables");
    move_tables(maps, half, kind, true);
    return 0;
}

int switch_maps_resize(SwitchMaps *maps, unsigned half, Error *error) {
    int r = 0;
    for (enum table_kind kind = 0; kind < TABLE_KINDS && r >= 0; kind++)
        r = resize(maps, half, kind, error);
    return r;
}

int switch_maps_add_cpus(SwitchMaps *maps, const CpuSet *online, Error *error) {
    uint32_t *n_cpus = &maps->tables.n_cpus;
    int n_added = 0;
    for (; cpuset_next(online, *n_cpus) < maps->layout.n_possible_cpus; ++*n_cpus, n_added++) {
        int r = opener_call(maps->opener, &switch_add_cpu_service, n_cpus, NULL, NULL, error);
        if (r < 0)
            return r;
        maps->layout.map_bytes += maps->layout.cpu_state_bytes;
    }
    return n_added;
}

uint64_t switch_maps_bytes(const SwitchMaps *maps) {
    uint64_t bytes = maps->layout.map_bytes;
    for (unsigned half = 0; half < N_SWITCH_HALVES; half++)
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
            bytes += maps->extension_bytes[half][kind];
    return bytes;
}
