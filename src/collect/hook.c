#include "collect/hook.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "base/log.h"
#include "collect/hook-drain.h"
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

struct Hook {
    CollectContext *context;
    OpenerFds fds;
    void *arrays[N_HOOK_ARRAYS]; /* mapped at their first use, since they then count as resident */
    HookTables tables;
    CpuHistory *cpus;
    struct ring_buffer *births;
    sd_event_source *births_source;
    uint64_t serial; /* of the last request to close */
    uint64_t n_visits;
};

int hook_map_fd(const Hook *hook, unsigned map) {
    return hook->fds.fds[map];
}

void *hook_share(Hook *hook, unsigned map) {
    if (!hook->arrays[map]) {
        void *memory =
            mmap(NULL, hook->tables.layout.array_bytes[map], PROT_READ | PROT_WRITE, MAP_SHARED, hook->fds.fds[map], 0);
        hook->arrays[map] = memory == MAP_FAILED ? NULL : memory;
    }
    return hook->arrays[map];
}

unsigned hook_closed_half(const Hook *hook) {
    return 1 - (unsigned)(hook->serial % 2);
}

static int on_birth(void *userdata, void *record, size_t size) {
    (void)size;
    const struct hook_birth *birth = record;
    Cgroups *cgroups = ((Hook *)userdata)->context->cgroups;
    /* Without memory the cgroup has no name, which is counted where it is missed. */
    if (cgroups && cgroups_note_birth(cgroups, birth->id, birth->parent_id, birth->name) < 0)
        log_debug("no memory for the name of a new cgroup");
    return 0;
}

static int on_many_births(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    (void)source;
    (void)fd;
    (void)events;
    ring_buffer__consume(((Hook *)userdata)->births);
    return 0;
}

static int request_close(Hook *hook, enum hook_close_mode mode, uint32_t first_cpu, uint32_t n_cpus) {
    struct hook_close_request request = {hook->serial, mode, first_cpu, n_cpus};
    struct bpf_test_run_opts options = {.sz = sizeof options, .ctx_in = &request, .ctx_size_in = sizeof request};
    if (mode == HOOK_CLOSE_HERE) {
        options.flags = BPF_F_TEST_RUN_ON_CPU;
        options.cpu = first_cpu;
    }
    return bpf_prog_test_run_opts(hook->fds.fds[HOOK_FD_CLOSE_PROGRAM], &options);
}

/* Interrupts the CPU. */
static int visit(Hook *hook, uint32_t cpu) {
    for (int attempt = 0; attempt < VISIT_ATTEMPTS; attempt++) {
        int r = request_close(hook, HOOK_CLOSE_HERE, cpu, 1);
        hook->n_visits += r >= 0;
        if (r == -ENXIO)
            r = request_close(hook, HOOK_CLOSE_OFFLINE, cpu, 1);
        if (r < 0 || hook->tables.reports[cpu].serial == hook->serial)
            return r;
    }
    return -EBUSY;
}

/* A task that has run since before the hook was attached shows itself only to a visit. */
static int close_epoch(Hook *hook, bool visit_all, Error *error) {
    uint32_t n_cpus = hook->tables.layout.n_cpus;
    int r = 0;
    hook->serial++;
    for (uint32_t cpu = 0; cpu < n_cpus && r >= 0 && !visit_all; cpu += HOOK_CLOSE_BATCH)
        r = request_close(hook, HOOK_CLOSE_AFAR, cpu, MIN(n_cpus - cpu, HOOK_CLOSE_BATCH));
    for (uint32_t cpu = 0; cpu < n_cpus && r >= 0; cpu++)
        if (hook->tables.reports[cpu].serial != hook->serial)
            r = visit(hook, cpu);
    ring_buffer__consume(hook->births);
    return r < 0 ? error_system(error, r, "cannot close the BPF hook's epoch") : 0;
}

/* A CPU that came or went during the epoch counts as online for all of it. `epoch` may be NULL. */
static int account_cpus(Hook *hook, Epoch *epoch) {
    int r = 0;
    for (uint32_t cpu = 0; cpu < hook->tables.layout.n_cpus; cpu++) {
        CpuHistory before = hook->cpus[cpu];
        CpuHistory now = {cpuset_has(&hook->context->online, cpu), hook->tables.reports[cpu].steal_ns};
        hook->cpus[cpu] = now;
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

static int hook_sample(void *state, Epoch *epoch, Error *error) {
    Hook *hook = state;
    int r = close_epoch(hook, false, error);
    if (r < 0)
        return r;
    Cgroups *cgroups = hook->context->cgroups;
    r = hook_drain(&hook->tables, hook_closed_half(hook), cgroups, epoch);
    if (account_cpus(hook, epoch) < 0 || r < 0 || (cgroups && cgroups_add_throttling(cgroups, epoch) < 0))
        return error_no_memory(error);

    SectionMask measured = SECTION_BIT(SECTION_CPUS) | (cgroups ? BY_CGROUP_SECTIONS : 0);
    for (Section section = 0; section < N_SECTIONS; section++)
        if (measured & SECTION_BIT(section))
            epoch->tables[section].covered_ns = epoch->header.covered_ns;
    return 0;
}

static const char *hook_shortfall(void *state) {
    return ((Hook *)state)->context->cgroups ? NULL : "it measures by CPU only while the source cgroups is not running";
}

static void hook_status(void *state, JsonWriter *details) {
    const Hook *hook = state;
    uint64_t n_untracked = 0;
    uint64_t n_missed = 0;
    for (uint32_t cpu = 0; cpu < hook->tables.layout.n_cpus; cpu++) {
        n_untracked += hook->tables.reports[cpu].untracked_waits;
        n_missed += hook->tables.reports[cpu].missed_switches;
    }
    json_add_u64(details, "cgroups_per_cpu", hook->tables.layout.n_cell_slots - 1);
    json_add_u64(details, "cgroup_overflows", hook->tables.n_cell_overflows);
    json_add_u64(details, "culprit_overflows", hook->tables.n_pair_overflows);
    json_add_u64(details, "untracked_waits", n_untracked);
    json_add_u64(details, "missed_switches", n_missed);
    json_add_u64(details, "cpu_interrupts", hook->n_visits);
    json_add_u64(details, "map_bytes", hook->tables.layout.map_bytes);
}

static void hook_stop(void *state) {
    Hook *hook = state;
    sd_event_source_disable_unref(hook->births_source);
    ring_buffer__free(hook->births);
    for (size_t i = 0; i < N_HOOK_ARRAYS; i++)
        if (hook->arrays[i])
            munmap(hook->arrays[i], hook->tables.layout.array_bytes[i]);
    opener_fds_close(&hook->fds);
    free(hook->tables.advances);
    free(hook->cpus);
}

static int connect_maps(Hook *hook) {
    HookTables *tables = &hook->tables;
    tables->advances = calloc(tables->layout.n_cpus, sizeof *tables->advances);
    hook->cpus = calloc(tables->layout.n_cpus, sizeof *hook->cpus);
    tables->cells = hook_share(hook, HOOK_FD_CELLS);
    tables->pairs = hook_share(hook, HOOK_FD_PAIRS);
    tables->reports = hook_share(hook, HOOK_FD_REPORTS);
    int births_fd = hook->fds.fds[HOOK_FD_BIRTHS];
    hook->births = ring_buffer__new(births_fd, on_birth, hook, NULL);
    if (!tables->advances || !hook->cpus || !tables->cells || !tables->pairs || !tables->reports || !hook->births)
        return negative_errno();
    return sd_event_add_io(hook->context->event, &hook->births_source, births_fd, EPOLLIN, on_many_births, hook);
}

static int hook_start(void *state, CollectContext *context, Error *error) {
    Hook *hook = state;
    hook->context = context;
    int r = opener_call(context->opener, &hook_service, NULL, &hook->tables.layout, &hook->fds, error);
    if (r < 0)
        return r;
    r = connect_maps(hook);
    if (r < 0)
        return error_system(error, r, "cannot read the BPF hook's maps");
    r = close_epoch(hook, true, error);
    if (r < 0)
        return r;
    hook_discard(&hook->tables, hook_closed_half(hook));
    account_cpus(hook, NULL);
    context->hook = hook;
    return 0;
}

const Collector hook_collector = {
    .name = "hook",
    .state_size = sizeof(Hook),
    .services = (const OpenerService *const[]){&hook_service, NULL},
    .start = hook_start,
    .sample = hook_sample,
    .sections = BY_CGROUP_SECTIONS | SECTION_BIT(SECTION_CPUS) | SECTION_BIT(SECTION_THROTTLING),
    .n_samples_to_recover = N_HOOK_HALVES,
    .shortfall = hook_shortfall,
    .status = hook_status,
    .stop = hook_stop,
};
