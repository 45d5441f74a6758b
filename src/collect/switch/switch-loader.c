#include "collect/switch/switch-loader.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <fcntl.h>
#include <string.h>

#include "base/quantity.h"
#include "collect/bpf-loading.h"

/* bpftool writes it, and not to our warnings. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"
#include "bpf/switch.skel.h"
#pragma GCC diagnostic pop

DEFINE_CLEANUP(struct switch_bpf *, switch_bpf__destroy);
DEFINE_CLEANUP(struct bpf_link *, bpf_link__destroy);

/* Of the probe that was loaded last. */
static struct {
    uint32_t n_possible_cpus; /* 0 until there is one */
    uint32_t cpu_state_bytes;
    OpenerFds maps; /* that of each kind's extensions, and then that of the added CPUs */
} kept;

static bool kernel_has_member(const struct btf *btf, const char *structure, const char *member) {
    int32_t id = btf__find_by_name_kind(btf, structure, BTF_KIND_STRUCT);
    const struct btf_type *type = id > 0 ? btf__type_by_id(btf, (uint32_t)id) : NULL;
    for (uint16_t i = 0; type && i < btf_vlen(type); i++)
        if (strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), member) == 0)
            return true;
    return false;
}

/* How far a per-CPU variable lies from the same CPU's run queue; 0 if the kernel does not tell. */
static int64_t offset_from_run_queue(const struct btf *btf, const char *variable) {
    int32_t id = btf__find_by_name_kind(btf, ".data..percpu", BTF_KIND_DATASEC);
    const struct btf_type *section = id > 0 ? btf__type_by_id(btf, (uint32_t)id) : NULL;
    int64_t queue = -1, wanted = -1;
    for (uint16_t i = 0; section && i < btf_vlen(section); i++) {
        const struct btf_var_secinfo *place = &btf_var_secinfos(section)[i];
        const char *name = btf__name_by_offset(btf, btf__type_by_id(btf, place->type)->name_off);
        if (strcmp(name, "runqueues") == 0)
            queue = place->offset;
        else if (strcmp(name, variable) == 0)
            wanted = place->offset;
    }
    return queue >= 0 && wanted >= 0 ? wanted - queue : 0;
}

static int fit_to_kernel(struct switch_bpf *probe, const SwitchLoadRequest *request, SwitchLayout *layout,
                         Error *error) {
    static const char *const needs[][3] = {
        {"task_struct", "sched_info", "CONFIG_SCHEDSTATS or CONFIG_TASK_DELAY_ACCT"},
        {"cfs_rq", "rq", "CONFIG_FAIR_GROUP_SCHED"},
    };
    CLEANUP(btf__freep) struct btf *btf = btf__load_vmlinux_btf();
    if (!btf)
        return error_set(error, ENOTSUP,
                         "the kernel's type information (/sys/kernel/btf/vmlinux) cannot be read; "
                         "boot a kernel built with CONFIG_DEBUG_INFO_BTF");
    for (size_t i = 0; i < N_ELEMENTS(needs); i++)
        if (!kernel_has_member(btf, needs[i][0], needs[i][1]))
            return error_set(error, ENOTSUP, "the kernel has no %s.%s; boot one built with %s", needs[i][0],
                             needs[i][1], needs[i][2]);
    if (request->by_cpu_controller && kernel_enum_value(btf, "cgroup_subsys_id", "cpu_cgrp_id") != 1)
        return error_set(error, ENOTSUP, "with cgroup v1 only, it needs a kernel built with CONFIG_CPUSETS");
    probe->rodata->by_cpu_controller = request->by_cpu_controller;
    probe->rodata->cpustat_offset = offset_from_run_queue(btf, "kernel_cpustat");
    probe->rodata->preempt_count_offset =
        offset_from_run_queue(btf, "__preempt_count") ?: offset_from_run_queue(btf, "pcpu_hot");
#ifdef __x86_64__
    probe->rodata->stores_are_ordered = true;
#endif
    layout->sees_interrupts = probe->rodata->cpustat_offset != 0;
    return 0;
}

static int size_maps(struct switch_bpf *probe, const SwitchLoadRequest *request, uint32_t n_cpus, Error *error) {
    const struct {
        struct bpf_map *map;
        uint32_t n_entries;
    } sizes[] = {
        {probe->maps.switch_cpus, request->n_present_cpus},
        {probe->maps.cells, request->n_rows[TABLE_CELLS]},
        {probe->maps.pairs, request->n_rows[TABLE_PAIRS]},
        {probe->maps.places, request->n_rows[TABLE_PLACES]},
        {probe->maps.threads, request->n_rows[TABLE_THREADS]},
        {probe->maps.longest, request->n_rows[TABLE_LONGEST]},
        {probe->maps.added_cpus, n_cpus},
        {probe->maps.switch_tables, n_cpus * N_SWITCH_HALVES},
        {probe->maps.switch_reports, n_cpus},
        {probe->maps.counter_cpus, n_cpus},
        {probe->maps.counter_events, n_cpus * COUNTER_SLOT_LIMIT},
    };
    probe->rodata->n_possible_cpus = n_cpus;
    probe->rodata->n_present_cpus = request->n_present_cpus;
    for (size_t i = 0; i < N_ELEMENTS(sizes); i++)
        if (request->n_present_cpus > n_cpus ||
            sizes[i].n_entries > switch_tables_budget(n_cpus) / bpf_map__value_size(sizes[i].map) ||
            bpf_map__set_max_entries(sizes[i].map, sizes[i].n_entries) < 0)
            return error_set(error, EINVAL, "cannot size the BPF maps");
    return 0;
}

/* Tasks that are made from now on get their state as they are made. */
static int adopt_tasks(struct switch_bpf *probe) {
    CLEANUP(bpf_link__destroyp) struct bpf_link *link = bpf_program__attach_iter(probe->progs.adopt_task, NULL);
    AUTO_CLOSE int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
    if (fd < 0)
        return negative_errno();
    /* The program prints nothing. A read gives up after a million tasks, to be asked again. */
    char nothing;
    while (read(fd, &nothing, 1) < 0)
        if (errno != EAGAIN && errno != EINTR)
            return negative_errno();
    return 0;
}

static int explain(Error *error, int errnum, const char *step) {
    return bpf_loader_explain(error, errnum, step, "the BPF hook");
}

static int pass_all_back(struct switch_bpf *probe, SwitchLayout *layout, OpenerCall *call) {
    const struct bpf_map *maps[SWITCH_FD_CLOSE_PROGRAM] = {
        [SWITCH_FD_CELLS] = probe->maps.cells,
        [SWITCH_FD_PAIRS] = probe->maps.pairs,
        [SWITCH_FD_COUNTER_PLACES] = probe->maps.places,
        [SWITCH_FD_THREADS] = probe->maps.threads,
        [SWITCH_FD_LONGEST] = probe->maps.longest,
        [SWITCH_FD_TABLES] = probe->maps.switch_tables,
        [SWITCH_FD_REPORTS] = probe->maps.switch_reports,
        [SWITCH_FD_COUNTER_CPUS] = probe->maps.counter_cpus,
        [SWITCH_FD_COUNTER_EVENTS] = probe->maps.counter_events,
        [SWITCH_FD_NEWS] = probe->maps.switch_news,
    };
    for (size_t i = 0; i < N_SWITCH_ARRAYS; i++)
        layout->array_bytes[i] = (size_t)bpf_map__value_size(maps[i]) * bpf_map__max_entries(maps[i]);
    int r = 0;
    for (size_t i = 0; i < N_ELEMENTS(maps) && r >= 0; i++)
        r = bpf_loader_pass(call, bpf_map__fd(maps[i]));
    if (r >= 0)
        r = bpf_loader_pass(call, bpf_program__fd(probe->progs.close_epoch));
    for (int i = 0; i < probe->skeleton->prog_cnt && r >= 0; i++)
        if (*probe->skeleton->progs[i].link)
            r = bpf_loader_pass(call, bpf_link__fd(*probe->skeleton->progs[i].link));
    return r;
}

static int keep_maps_of_maps(const struct switch_bpf *probe, const SwitchLayout *layout) {
    const struct bpf_map *maps[] = {
        [TABLE_CELLS] = probe->maps.more_cells,     [TABLE_PAIRS] = probe->maps.more_pairs,
        [TABLE_PLACES] = probe->maps.more_places,   [TABLE_THREADS] = probe->maps.more_threads,
        [TABLE_LONGEST] = probe->maps.more_longest, [TABLE_KINDS] = probe->maps.added_cpus};
    kept.n_possible_cpus = 0;
    opener_fds_close(&kept.maps);
    for (; kept.maps.n_fds < N_ELEMENTS(maps); kept.maps.n_fds++)
        if ((kept.maps.fds[kept.maps.n_fds] = fcntl(bpf_map__fd(maps[kept.maps.n_fds]), F_DUPFD_CLOEXEC, 0)) < 0)
            return negative_errno();
    kept.n_possible_cpus = layout->n_possible_cpus;
    kept.cpu_state_bytes = layout->cpu_state_bytes;
    return 0;
}

static uint64_t count_map_bytes(const struct switch_bpf *probe) {
    uint64_t bytes = 0;
    const struct bpf_map *map;
    bpf_object__for_each_map(map, probe->obj) {
        uint64_t entry_size = bpf_map__key_size(map) + bpf_map__value_size(map);
        bytes += MAX(entry_size, 1) * bpf_map__max_entries(map);
    }
    return bytes;
}

static int load(OpenerCall *call, Error *error) {
    SwitchLayout *layout = call->reply;
    int n_cpus = libbpf_num_possible_cpus();
    if (n_cpus < 0)
        return error_system(error, n_cpus, "cannot count the CPUs");
    layout->n_possible_cpus = (uint32_t)n_cpus;

    CLEANUP(switch_bpf__destroyp) struct switch_bpf *probe = switch_bpf__open();
    if (!probe)
        return explain(error, negative_errno(), "open");
    int r = fit_to_kernel(probe, call->request, layout, error);
    if (r >= 0)
        r = size_maps(probe, call->request, layout->n_possible_cpus, error);
    if (r < 0)
        return r;
    r = switch_bpf__load(probe);
    if (r < 0)
        return explain(error, r, "load");

    bpf_program__set_autoattach(probe->progs.adopt_task, false);
    r = switch_bpf__attach(probe);
    if (r >= 0)
        r = adopt_tasks(probe);
    layout->cpu_state_bytes = bpf_map__value_size(probe->maps.switch_cpus);
    if (r >= 0)
        r = pass_all_back(probe, layout, call);
    if (r >= 0)
        r = keep_maps_of_maps(probe, layout);
    layout->map_bytes = count_map_bytes(probe);
    return r < 0 ? explain(error, r, "attach") : 0;
}

static int serve(OpenerCall *call, Error *error) {
    return bpf_loader_run(load, call, error);
}

const OpenerService switch_loader_service = {sizeof(SwitchLoadRequest), sizeof(SwitchLayout), serve};

/* Makes an array and puts it in a map of maps. Returns its descriptor, or a negative errno. */
static int insert_array(int outer_fd, uint32_t key, const char *name, size_t value_size, uint32_t n, uint32_t flags) {
    struct bpf_map_create_opts options = {.sz = sizeof options, .map_flags = flags};
    AUTO_CLOSE int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, name, sizeof key, (uint32_t)value_size, n, &options);
    int r = fd < 0 ? fd : bpf_map_update_elem(outer_fd, &key, &fd, BPF_ANY);
    return r < 0 ? r : take_fd(&fd);
}

static int extend(OpenerCall *call, Error *error) {
    const SwitchExtendRequest *request = call->request;
    if (request->kind >= TABLE_KINDS || request->half >= N_SWITCH_HALVES || !kept.n_possible_cpus ||
        request->n_rows > switch_tables_budget(kept.n_possible_cpus) / table_row_sizes[request->kind])
        return error_set(error, EINVAL, "the BPF hook has no such table");
    static const char *const kinds[TABLE_KINDS] = {"cells", "pairs", "places", "threads", "longest"};
    Word name = word_format("half%u_%s", request->half, kinds[request->kind]);
    int outer_fd = kept.maps.fds[request->kind];
    int r = request->n_rows == 0 ? bpf_map_delete_elem(outer_fd, &request->half)
                                 : insert_array(outer_fd, request->half, name.text, table_row_sizes[request->kind],
                                                request->n_rows, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
    if (r < 0 && r != -ENOENT)
        return error_system(error, r, "cannot resize the BPF hook's tables");
    return request->n_rows == 0 ? 0 : opener_pass(call, r);
}

const OpenerService switch_extend_service = {.request_size = sizeof(SwitchExtendRequest), .serve = extend};

static int add_cpu(OpenerCall *call, Error *error) {
    const uint32_t *cpu = call->request;
    AUTO_CLOSE int fd = *cpu < kept.n_possible_cpus
                            ? insert_array(kept.maps.fds[TABLE_KINDS], *cpu, "added_cpu", kept.cpu_state_bytes, 1, 0)
                            : -EINVAL;
    return fd < 0 ? error_system(error, fd, "cannot make the BPF hook's state for CPU %u", *cpu) : 0;
}

const OpenerService switch_add_cpu_service = {.request_size = sizeof(uint32_t), .serve = add_cpu};
