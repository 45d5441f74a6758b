#include "collect/switch/switch-probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "base/log.h"
#include "collect/switch/switch-drain.h"
#include "model/section-cgroups.h"

/* A visit fails only while a task is being migrated from the CPU. */
#define VISIT_ATTEMPTS 100

#define BY_CGROUP_SECTIONS                                                                    \
    (SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_CELLS) | SECTION_BIT(SECTION_WAITS) | \
     SECTION_BIT(SECTION_BLAME) | SECTION_BIT(SECTION_STARVING))

typedef struct CpuHistory {
    bool was_online;
    uint64_t steal_ns;
} CpuHistory;

struct SwitchProbe {
    CollectContext *context;
    OpenerFds fds;
    void *arrays[N_SWITCH_ARRAYS]; /* mapped at their first use, since they then count as resident */
    SwitchTables tables;
    CpuHistory *cpus;
    struct ring_buffer *mkdirs;
    sd_event_source *mkdirs_source;
    uint64_t serial; /* of the last request to close */
    uint64_t n_visits;
};

int switch_probe_map_fd(const SwitchProbe *probe, unsigned map) {
    return probe->fds.fds[map];
}

void *switch_probe_share(SwitchProbe *probe, unsigned map) {
    if (!probe->arrays[map]) {
        void *memory = mmap(NULL, probe->tables.layout.array_bytes[map], PROT_READ | PROT_WRITE, MAP_SHARED,
                            probe->fds.fds[map], 0);
        probe->arrays[map] = memory == MAP_FAILED ? NULL : memory;
    }
    return probe->arrays[map];
}

unsigned switch_probe_closed_half(const SwitchProbe *probe) {
    return 1 - (unsigned)(probe->serial % 2);
}

static int on_mkdir(void *userdata, void *record, size_t size) {
    (void)size;
    const struct switch_mkdir *made = record;
    Cgroups *cgroups = ((SwitchProbe *)userdata)->context->cgroups;
    /* Without memory the cgroup has no name, which is counted where it is missed. */
    if (cgroups && cgroups_note_mkdir(cgroups, made->id, made->parent_id, made->name) < 0)
        log_debug("no memory for the name of a new cgroup");
    return 0;
}

static int on_many_mkdirs(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    (void)source;
    (void)fd;
    (void)events;
    ring_buffer__consume(((SwitchProbe *)userdata)->mkdirs);
    return 0;
}

static int request_close(SwitchProbe *probe, enum switch_close_mode mode, uint32_t first_cpu, uint32_t n_cpus) {
    struct switch_close_request request = {probe->serial, mode, first_cpu, n_cpus};
    struct bpf_test_run_opts options = {.sz = sizeof options, .ctx_in = &request, .ctx_size_in = sizeof request};
    if (mode == SWITCH_CLOSE_HERE) {
        options.flags = BPF_F_TEST_RUN_ON_CPU;
        options.cpu = first_cpu;
    }
    return bpf_prog_test_run_opts(probe->fds.fds[SWITCH_FD_CLOSE_PROGRAM], &options);
}

/* Interrupts the CPU. */
static int visit(SwitchProbe *probe, uint32_t cpu) {
    for (int attempt = 0; attempt < VISIT_ATTEMPTS; attempt++) {
        int r = request_close(probe, SWITCH_CLOSE_HERE, cpu, 1);
        probe->n_visits += r >= 0;
        if (r == -ENXIO)
            r = request_close(probe, SWITCH_CLOSE_OFFLINE, cpu, 1);
        if (r < 0 || probe->tables.reports[cpu].serial == probe->serial)
            return r;
    }
    return -EBUSY;
}

/* A task that has run since before the switch probe was attached shows itself only to a visit. */
static int close_epoch(SwitchProbe *probe, bool visit_all, Error *error) {
    uint32_t n_cpus = probe->tables.layout.n_cpus;
    int r = 0;
    probe->serial++;
    for (uint32_t cpu = 0; cpu < n_cpus && r >= 0 && !visit_all; cpu += SWITCH_CLOSE_BATCH)
        r = request_close(probe, SWITCH_CLOSE_AFAR, cpu, MIN(n_cpus - cpu, SWITCH_CLOSE_BATCH));
    for (uint32_t cpu = 0; cpu < n_cpus && r >= 0; cpu++)
        if (probe->tables.reports[cpu].serial != probe->serial)
            r = visit(probe, cpu);
    ring_buffer__consume(probe->mkdirs);
    return r < 0 ? error_system(error, r, "cannot close the BPF hook's epoch") : 0;
}

/* A CPU that came or went during the epoch counts as online for all of it. `epoch` may be NULL. */
static int account_cpus(SwitchProbe *probe, Epoch *epoch) {
    int r = 0;
    for (uint32_t cpu = 0; cpu < probe->tables.layout.n_cpus; cpu++) {
        CpuHistory before = probe->cpus[cpu];
        CpuHistory now = {cpuset_has(&probe->context->online, cpu), probe->tables.reports[cpu].steal_ns};
        probe->cpus[cpu] = now;
        if (!epoch || !(before.was_online || now.was_online || table_find(&epoch->tables[SECTION_CPUS], KEYS(cpu))))
            continue;
        uint64_t values[N_CPUS_VALUES] = {[CPUS_ONLINE_NS] = epoch->header.covered_ns};
        if (before.was_online && now.steal_ns > before.steal_ns)
            values[CPUS_STEAL_NS] = MIN(now.steal_ns - before.steal_ns, epoch->header.covered_ns);
        if (table_merge_row(&epoch->tables[SECTION_CPUS], KEYS(cpu), values) < 0)
            r = -ENOMEM;
    }
    return r;
}

static int switch_probe_sample(void *state, Epoch *epoch, Error *error) {
    SwitchProbe *probe = state;
    int r = close_epoch(probe, false, error);
    if (r < 0)
        return r;
    Cgroups *cgroups = probe->context->cgroups;
    r = switch_drain(&probe->tables, switch_probe_closed_half(probe), cgroups, epoch);
    if (account_cpus(probe, epoch) < 0 || r < 0 || (cgroups && cgroups_add_throttling(cgroups, epoch) < 0))
        return error_no_memory(error);

    SectionMask measured = SECTION_BIT(SECTION_CPUS) | (cgroups ? BY_CGROUP_SECTIONS : 0);
    for (Section section = 0; section < N_SECTIONS; section++)
        if (measured & SECTION_BIT(section))
            epoch->tables[section].covered_ns = epoch->header.covered_ns;
    return 0;
}

static const char *switch_probe_shortfall(void *state) {
    return ((SwitchProbe *)state)->context->cgroups ? NULL
                                                    : "it measures by CPU only while the source cgroups is not running";
}

static void switch_probe_status(void *state, JsonWriter *details) {
    const SwitchProbe *probe = state;
    uint64_t n_untracked = 0;
    uint64_t n_missed = 0;
    for (uint32_t cpu = 0; cpu < probe->tables.layout.n_cpus; cpu++) {
        n_untracked += probe->tables.reports[cpu].untracked_waits;
        n_missed += probe->tables.reports[cpu].missed_switches;
    }
    json_add_u64(details, "cgroups_per_cpu", probe->tables.layout.n_cell_slots - 1);
    json_add_u64(details, "cgroup_overflows", probe->tables.n_cell_overflows);
    json_add_u64(details, "culprit_overflows", probe->tables.n_pair_overflows);
    json_add_u64(details, "untracked_waits", n_untracked);
    json_add_u64(details, "missed_switches", n_missed);
    json_add_u64(details, "cpu_interrupts", probe->n_visits);
    json_add_u64(details, "map_bytes", probe->tables.layout.map_bytes);
}

static void switch_probe_stop(void *state) {
    SwitchProbe *probe = state;
    sd_event_source_disable_unref(probe->mkdirs_source);
    ring_buffer__free(probe->mkdirs);
    for (size_t i = 0; i < N_SWITCH_ARRAYS; i++)
        if (probe->arrays[i])
            munmap(probe->arrays[i], probe->tables.layout.array_bytes[i]);
    opener_fds_close(&probe->fds);
    free(probe->tables.advances);
    free(probe->cpus);
}

static int connect_maps(SwitchProbe *probe) {
    SwitchTables *tables = &probe->tables;
    tables->advances = calloc(tables->layout.n_cpus, sizeof *tables->advances);
    probe->cpus = calloc(tables->layout.n_cpus, sizeof *probe->cpus);
    tables->cells = switch_probe_share(probe, SWITCH_FD_CELLS);
    tables->pairs = switch_probe_share(probe, SWITCH_FD_PAIRS);
    tables->reports = switch_probe_share(probe, SWITCH_FD_REPORTS);
    int mkdirs_fd = probe->fds.fds[SWITCH_FD_MKDIRS];
    probe->mkdirs = ring_buffer__new(mkdirs_fd, on_mkdir, probe, NULL);
    if (!tables->advances || !probe->cpus || !tables->cells || !tables->pairs || !tables->reports || !probe->mkdirs)
        return negative_errno();
    return sd_event_add_io(probe->context->event, &probe->mkdirs_source, mkdirs_fd, EPOLLIN, on_many_mkdirs, probe);
}

static int switch_probe_start(void *state, CollectContext *context, Error *error) {
    SwitchProbe *probe = state;
    probe->context = context;
    int r = opener_call(context->opener, &switch_loader_service, NULL, &probe->tables.layout, &probe->fds, error);
    if (r < 0)
        return r;
    r = connect_maps(probe);
    if (r < 0)
        return error_system(error, r, "cannot read the BPF hook's maps");
    r = close_epoch(probe, true, error);
    if (r < 0)
        return r;
    switch_discard(&probe->tables, switch_probe_closed_half(probe));
    account_cpus(probe, NULL);
    context->probe = probe;
    return 0;
}

const Collector switch_probe_collector = {
    .name = "hook",
    .state_size = sizeof(SwitchProbe),
    .services = (const OpenerService *const[]){&switch_loader_service, NULL},
    .start = switch_probe_start,
    .sample = switch_probe_sample,
    .sections = BY_CGROUP_SECTIONS | SECTION_BIT(SECTION_CPUS) | SECTION_BIT(SECTION_THROTTLING),
    .n_samples_to_recover = N_SWITCH_HALVES,
    .shortfall = switch_probe_shortfall,
    .status = switch_probe_status,
    .stop = switch_probe_stop,
};
