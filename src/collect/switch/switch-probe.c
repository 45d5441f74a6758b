#include "collect/switch/switch-probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/clock.h"
#include "base/log.h"
#include "collect/switch/switch-drain.h"
#include "model/section-cgroups.h"
#include "model/section-facts.h"

/* A visit fails only while a task is being migrated from the CPU. */
#define VISIT_ATTEMPTS 100

/* The part of an epoch whose counts may go to the next one, to spare a CPU an interrupt. */
#define COUNTER_LAG_DIVISOR 200
/* How many epochs in one interval may end early, so that larger tables come into use. */
#define EARLY_CLOSE_LIMIT 4
/* For how long `status` tells of cgroups that found no room. */
#define OVERFLOW_SHOWN_NS NS_PER_MINUTE

#define BY_CGROUP_SECTIONS                                                                       \
    (SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_CELLS) | SECTION_BIT(SECTION_WAITS) |    \
     SECTION_BIT(SECTION_BLAME) | SECTION_BIT(SECTION_STARVING) | SECTION_BIT(SECTION_THREADS) | \
     SECTION_BIT(SECTION_LONGEST_WAITS))

typedef struct CpuHistory {
    bool was_online;
    uint64_t steal_ns;
    struct switch_interrupts interrupts;
} CpuHistory;

struct SwitchProbe {
    CollectContext *context;
    SwitchMaps maps;
    SwitchDrain drain;
    CpuHistory *cpus;
    struct ring_buffer *news;
    sd_event_source *news_source;
    sd_event_source *resizer;
    uint64_t serial;    /* of the last request to close */
    bool has_closed;    /* that request succeeded */
    bool has_psi;       /* without it, the kernel marks no task as stalled on memory */
    bool has_sched_ext; /* whose tasks are on no queue that the probe can walk */
    bool is_crowded;    /* the half in use is running out of cells */
    unsigned n_early_closes;
    int64_t early_deadline_ns; /* of the interval that they were in */
    int64_t overflow_ns;       /* CLOCK_MONOTONIC_COARSE, at the end of the last epoch that had one */
    LogLimit resize_log;
    uint64_t n_visits;
};

SwitchMaps *switch_probe_maps(SwitchProbe *probe) {
    return &probe->maps;
}

unsigned switch_probe_closed_half(const SwitchProbe *probe) {
    return 1 - (unsigned)(probe->serial % 2);
}

static int take_news(void *userdata, void *record, size_t size) {
    (void)size;
    SwitchProbe *probe = userdata;
    const struct switch_mkdir *made = record;
    Cgroups *cgroups = probe->context->cgroups;
    if (made->id == SWITCH_NEWS_CROWDED)
        probe->is_crowded = true;
    /* Without memory the cgroup has no name, which is counted where it is missed. */
    else if (cgroups && cgroups_note_mkdir(cgroups, made->id, made->parent_id, made->name) < 0)
        log_debug("no memory for the name of a new cgroup");
    return 0;
}

static void note_need(SwitchProbe *probe, bool of_half_in_use) {
    const CollectContext *context = probe->context;
    switch_sizing_note(&probe->maps.sizing, &probe->maps.tables, switch_probe_closed_half(probe) ^ of_half_in_use,
                       of_half_in_use, context->cgroups ? cgroups_count(context->cgroups) : SIZE_MAX, &context->online);
}

static bool resize_closed_half(SwitchProbe *probe) {
    Error error;
    if (!probe->has_closed)
        return false;
    int r = switch_maps_resize(&probe->maps, switch_probe_closed_half(probe), &error);
    if (r < 0 && log_limit_allows(&probe->resize_log))
        log_warning("hook: %s", error.message);
    return r >= 0;
}

/* It runs after the sample, since the counters drain the same half, and later sources must not be held up. */
static int on_sampled(sd_event_source *source, void *probe) {
    (void)source;
    resize_closed_half(probe);
    return 0;
}

static bool turning_makes_room(const SwitchProbe *probe) {
    const SwitchTables *tables = &probe->maps.tables;
    unsigned closed = switch_probe_closed_half(probe);
    for (uint32_t cpu = 0; cpu < tables->n_cpus; cpu++) {
        const struct table *in_use = switch_table(tables, cpu, 1 - closed, TABLE_CELLS);
        if (in_use->n_used >= CELLS_UNTIL_ALARM(in_use->n_slots) &&
            switch_table(tables, cpu, closed, TABLE_CELLS)->n_slots > in_use->n_slots)
            return true;
    }
    return false;
}

static void make_room(SwitchProbe *probe) {
    CollectContext *context = probe->context;
    if (probe->early_deadline_ns != context->deadline_ns)
        probe->n_early_closes = 0;
    probe->early_deadline_ns = context->deadline_ns;
    probe->is_crowded = false;
    if (probe->n_early_closes == EARLY_CLOSE_LIMIT)
        return;
    note_need(probe, true);
    if (resize_closed_half(probe) && turning_makes_room(probe)) {
        probe->n_early_closes++;
        context->close_epoch(context);
    }
}

static int on_news(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    (void)source;
    (void)fd;
    (void)events;
    SwitchProbe *probe = userdata;
    ring_buffer__consume(probe->news);
    if (probe->is_crowded)
        make_room(probe);
    return 0;
}

static int request_close(SwitchProbe *probe, struct switch_close_request request, enum switch_close_mode mode,
                         uint32_t first_cpu, uint32_t n_cpus) {
    request.mode = mode;
    request.first_cpu = first_cpu;
    request.n_cpus = n_cpus;
    struct bpf_test_run_opts options = {.sz = sizeof options, .ctx_in = &request, .ctx_size_in = sizeof request};
    if (mode == SWITCH_CLOSE_HERE) {
        options.flags = BPF_F_TEST_RUN_ON_CPU;
        options.cpu = first_cpu;
    }
    return bpf_prog_test_run_opts(probe->maps.fds.fds[SWITCH_FD_CLOSE_PROGRAM], &options);
}

/* Interrupts the CPU. */
static int visit(SwitchProbe *probe, struct switch_close_request request, uint32_t cpu) {
    for (int attempt = 0; attempt < VISIT_ATTEMPTS; attempt++) {
        int r = request_close(probe, request, SWITCH_CLOSE_HERE, cpu, 1);
        probe->n_visits += r >= 0;
        if (r == -ENXIO)
            r = request_close(probe, request, SWITCH_CLOSE_OFFLINE, cpu, 1);
        if (r < 0 || probe->drain.reports[cpu].serial == probe->serial)
            return r;
    }
    return -EBUSY;
}

/* A task that has run since before the switch probe was attached shows itself only to a visit. */
static int close_epoch(SwitchProbe *probe, uint64_t length_ns, bool visit_all, Error *error) {
    uint32_t n_cpus = probe->maps.tables.n_cpus;
    const CollectContext *context = probe->context;
    int64_t spacing_ns = context->interval_ns / COUNTER_LAG_DIVISOR / 2;
    struct switch_close_request request = {
        .serial = ++probe->serial,
        .counter_lag_ns = MIN(length_ns, (uint64_t)context->interval_ns) / COUNTER_LAG_DIVISOR,
        .counters_due_in_ns = (uint64_t)MAX(context->deadline_ns - spacing_ns - clock_now_ns(CLOCK_MONOTONIC), 0),
        .counter_spacing_ns = (uint64_t)spacing_ns,
    };
    /* Only a request from afar reads the clock. */
    int r = visit_all ? request_close(probe, request, SWITCH_CLOSE_AFAR, 0, 0) : 0;
    for (uint32_t cpu = 0; cpu < n_cpus && r >= 0 && !visit_all; cpu += SWITCH_CLOSE_BATCH)
        r = request_close(probe, request, SWITCH_CLOSE_AFAR, cpu, MIN(n_cpus - cpu, SWITCH_CLOSE_BATCH));
    for (uint32_t cpu = 0; cpu < n_cpus && r >= 0; cpu++)
        if (probe->drain.reports[cpu].serial != probe->serial)
            r = visit(probe, request, cpu);
    ring_buffer__consume(probe->news);
    probe->is_crowded = false;
    probe->has_closed = r >= 0;
    return r < 0 ? error_system(error, r, "cannot close the BPF hook's epoch") : 0;
}

static uint64_t growth_within(const Epoch *epoch, uint64_t before, uint64_t now) {
    return now > before ? MIN(now - before, epoch->header.covered_ns) : 0;
}

/* A CPU that came or went during the epoch counts as online for all of it. `epoch` may be NULL. */
static int account_cpus(SwitchProbe *probe, Epoch *epoch) {
    int r = 0;
    for (uint32_t cpu = 0; cpu < probe->maps.tables.n_cpus; cpu++) {
        const struct switch_report *report = &probe->drain.reports[cpu];
        CpuHistory before = probe->cpus[cpu];
        CpuHistory now = {cpuset_has(&probe->context->online, cpu), report->steal_ns, report->all_interrupts};
        probe->cpus[cpu] = now;
        if (!epoch || !(before.was_online || now.was_online || table_find(&epoch->tables[SECTION_CPUS], KEYS(cpu))))
            continue;
        uint64_t *values = table_row(&epoch->tables[SECTION_CPUS], KEYS(cpu));
        if (!values) {
            r = -ENOMEM;
            continue;
        }
        values[CPUS_ONLINE_NS] = epoch->header.covered_ns;
        if (!before.was_online)
            continue;
        values[CPUS_STEAL_NS] = growth_within(epoch, before.steal_ns, now.steal_ns);
        values[USAGE_IRQ_NS] = growth_within(epoch, before.interrupts.irq_ns, now.interrupts.irq_ns);
        values[USAGE_SOFTIRQ_NS] = growth_within(epoch, before.interrupts.softirq_ns, now.interrupts.softirq_ns);
    }
    return r;
}

static int note_unmeasured(Epoch *epoch, size_t column) {
    static const Section sections[] = {SECTION_CGROUPS, SECTION_CELLS, SECTION_CPUS};
    for (size_t i = 0; i < N_ELEMENTS(sections); i++)
        if (table_add_unmeasured(&epoch->tables[sections[i]], column, epoch->tables[sections[i]].covered_ns) < 0)
            return -ENOMEM;
    return 0;
}

static int note_coverage(SwitchProbe *probe, Epoch *epoch) {
    SectionMask measured = SECTION_BIT(SECTION_CPUS) | (probe->context->cgroups ? BY_CGROUP_SECTIONS : 0);
    probe->has_sched_ext = facts_get(epoch, FACT_SCHED_EXT);
    if (probe->has_sched_ext)
        measured &= ~SECTION_BIT(SECTION_STARVING);
    for (Section section = 0; section < N_SECTIONS; section++)
        if (measured & SECTION_BIT(section))
            epoch->tables[section].covered_ns = epoch->header.covered_ns;
    if (!probe->maps.layout.sees_interrupts &&
        (note_unmeasured(epoch, USAGE_IRQ_NS) < 0 || note_unmeasured(epoch, USAGE_SOFTIRQ_NS) < 0 ||
         note_unmeasured(epoch, USAGE_STOLEN_NS) < 0))
        return -ENOMEM;
    return probe->has_psi ? 0 : note_unmeasured(epoch, USAGE_BLOCKED_MEMORY_NS);
}

static int switch_probe_sample(void *state, Epoch *epoch, Error *error) {
    SwitchProbe *probe = state;
    int n_added = switch_maps_add_cpus(&probe->maps, &probe->context->online, error);
    int r = n_added < 0 ? n_added : close_epoch(probe, epoch->header.covered_ns, n_added > 0, error);
    if (r < 0)
        return r;
    note_need(probe, false);
    if (sd_event_source_set_enabled(probe->resizer, SD_EVENT_ONESHOT) < 0)
        log_debug("hook: the tables keep their sizes for this epoch");

    Cgroups *cgroups = probe->context->cgroups;
    uint64_t n_overflows = probe->drain.n_cell_overflows;
    probe->drain.wall_offset_ns = epoch->header.wall_end_ns - probe->context->closed_ns;
    r = switch_drain(&probe->drain, switch_probe_closed_half(probe), cgroups, epoch);
    if (probe->drain.n_cell_overflows > n_overflows)
        probe->overflow_ns = clock_now_ns(CLOCK_MONOTONIC_COARSE);
    if (account_cpus(probe, epoch) < 0 || r < 0 || (cgroups && cgroups_add_throttling(cgroups, epoch) < 0))
        return error_no_memory(error);
    for (uint32_t cpu = 0; cpu < probe->maps.tables.n_cpus; cpu++)
        if (!switch_table(&probe->maps.tables, cpu, switch_probe_closed_half(probe), TABLE_CELLS)->n_slots)
            return error_set(error, EAGAIN, "CPU %u was added, and the BPF hook had no tables for it yet", cpu);
    return note_coverage(probe, epoch) < 0 ? error_no_memory(error) : 0;
}

static const char *switch_probe_shortfall(void *state) {
    const SwitchProbe *probe = state;
    if (!probe->context->cgroups)
        return "it measures by CPU only while the source cgroups is not running";
    if (probe->overflow_ns && clock_now_ns(CLOCK_MONOTONIC_COARSE) - probe->overflow_ns < OVERFLOW_SHOWN_NS)
        return "in the last minute, more cgroups met on one CPU than its table had room for; the lighter ones count in "
               "an ancestor's " CGROUP_OTHER " until the table has grown";
    if (probe->has_sched_ext)
        return "while a sched_ext scheduler runs, waits in progress and starving are not measured";
    return NULL;
}

static void switch_probe_status(void *state, JsonWriter *details) {
    const SwitchProbe *probe = state;
    uint64_t n_untracked = 0;
    uint64_t n_missed = 0;
    uint32_t n_cells = 0;
    for (uint32_t cpu = 0; cpu < probe->maps.tables.n_cpus; cpu++) {
        n_untracked += probe->drain.reports[cpu].untracked_waits;
        n_missed += probe->drain.reports[cpu].missed_switches;
        unsigned half = 1 - switch_probe_closed_half(probe);
        n_cells = MAX(n_cells, switch_table(&probe->maps.tables, cpu, half, TABLE_CELLS)->n_slots);
    }
    json_add_u64(details, "cgroups_per_cpu", CELLS_FOR_ALL(n_cells));
    json_add_u64(details, "cgroup_overflows", probe->drain.n_cell_overflows);
    json_add_u64(details, "culprit_overflows", probe->drain.n_pair_overflows);
    json_add_u64(details, "untracked_waits", n_untracked);
    json_add_u64(details, "missed_switches", n_missed);
    json_add_u64(details, "cpu_interrupts", probe->n_visits);
    json_add_u64(details, "map_bytes", switch_maps_bytes(&probe->maps));
}

static void switch_probe_stop(void *state) {
    SwitchProbe *probe = state;
    sd_event_source_disable_unref(probe->news_source);
    sd_event_source_disable_unref(probe->resizer);
    ring_buffer__free(probe->news);
    switch_maps_close(&probe->maps);
    free(probe->drain.advances);
    free(probe->cpus);
}

static int connect_maps(SwitchProbe *probe) {
    size_t n_cpus = probe->maps.layout.n_possible_cpus;
    probe->drain = (SwitchDrain){&probe->maps.tables, probe->maps.arrays[SWITCH_FD_REPORTS],
                                 calloc(n_cpus, sizeof *probe->drain.advances)};
    probe->cpus = calloc(n_cpus, sizeof *probe->cpus);
    int news_fd = probe->maps.fds.fds[SWITCH_FD_NEWS];
    probe->news = ring_buffer__new(news_fd, take_news, probe, NULL);
    if (!probe->drain.advances || !probe->cpus || !probe->news)
        return negative_errno();
    int r = sd_event_add_io(probe->context->event, &probe->news_source, news_fd, EPOLLIN, on_news, probe);
    if (r >= 0)
        r = sd_event_add_defer(probe->context->event, &probe->resizer, on_sampled, probe);
    /* Ahead of the next sample, however busy the loop is. */
    return r < 0 ? r : sd_event_source_set_priority(probe->resizer, SD_EVENT_PRIORITY_IMPORTANT - 1);
}

static int switch_probe_start(void *state, CollectContext *context, Error *error) {
    SwitchProbe *probe = state;
    probe->context = context;
    probe->has_psi = access("/proc/pressure/memory", F_OK) == 0;
    int r = switch_maps_open(&probe->maps, context, error);
    if (r < 0)
        return r;
    r = connect_maps(probe);
    if (r < 0)
        return error_system(error, r, "cannot read the BPF hook's maps");
    r = close_epoch(probe, 0, true, error);
    if (r < 0)
        return r;
    switch_discard(&probe->drain, switch_probe_closed_half(probe));
    account_cpus(probe, NULL);
    context->probe = probe;
    return 0;
}

const Collector switch_probe_collector = {
    .name = "hook",
    .state_size = sizeof(SwitchProbe),
    .services =
        (const OpenerService *const[]){&switch_loader_service, &switch_extend_service, &switch_add_cpu_service, NULL},
    .start = switch_probe_start,
    .sample = switch_probe_sample,
    .sections =
        BY_CGROUP_SECTIONS | SECTION_BIT(SECTION_CPUS) | SECTION_BIT(SECTION_THROTTLING) | SECTION_BIT(SECTION_DEMAND),
    .n_samples_to_recover = N_SWITCH_HALVES,
    .shortfall = switch_probe_shortfall,
    .status = switch_probe_status,
    .stop = switch_probe_stop,
};
