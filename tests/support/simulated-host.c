#include "simulated-host.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "model/section-blame.h"
#include "model/section-counters.h"
#include "model/section-demand.h"
#include "model/section-facts.h"
#include "model/section-schedstat.h"
#include "model/section-stacks.h"
#include "model/section-threads.h"
#include "seeded.h"

#define N_EVENTS 2
#define N_HOLDERS 4
#define N_SYMBOLS 4000
#define SAMPLES_PER_CPU 4
#define STACKS_A_SECOND 200

typedef struct Making {
    SimulatedHost *host;
    Epoch *epoch;
    double seconds;
    Name *cgroups;
    Name events[N_EVENTS];
} Making;

static void need(bool succeeded) {
    if (!succeeded)
        abort();
}

static Name name_of(const Making *making, const char *text) {
    Name name;
    need(names_add(&making->epoch->names, text, &name) >= 0);
    return name;
}

static void merge(const Making *making, Section section, const uint32_t *keys, const uint64_t *values) {
    Table *table = &making->epoch->tables[section];
    table->covered_ns = making->epoch->header.covered_ns;
    need(table_merge_row(table, keys, values) >= 0);
}

static uint32_t pick(const Making *making, uint32_t limit) {
    return (uint32_t)seeded_below(&making->host->seed, limit);
}

/* Within half of the mean either way. */
static uint64_t noisy(const Making *making, double mean) {
    return (uint64_t)(mean * (0.5 + (double)(seeded_next(&making->host->seed) >> 11) / 0x1p53));
}

/* As Kubernetes names them, with a pod's UID and a container's id, neither of which compresses. */
static Name cgroup_name(const Making *making, uint32_t index) {
    uint64_t ids[6];
    uint64_t state = index * UINT64_C(1000003);
    for (size_t i = 0; i < N_ELEMENTS(ids); i++)
        ids[i] = seeded_next(&state);
    char path[256];
    snprintf(path, sizeof path,
             "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod%016" PRIx64 "%016" PRIx64
             ".slice/cri-containerd-%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "%016" PRIx64 ".scope",
             ids[0], ids[1], ids[2], ids[3], ids[4], ids[5]);
    return name_of(making, path);
}

static void add_host(const Making *making) {
    Epoch *epoch = making->epoch;
    need(facts_add(epoch, FACT_HOSTNAME, "simulated") >= 0 && facts_add(epoch, FACT_KERNEL, "6.12.0") >= 0 &&
         facts_add(epoch, FACT_HZ, "250") >= 0 && facts_add(epoch, FACT_SCHEDSTAT_VERSION, "17") >= 0);
    for (uint32_t cpu = 0; cpu < making->host->n_cpus; cpu++) {
        merge(making, SECTION_TOPOLOGY, KEYS(cpu, cpu / 128, cpu / 128, 0, cpu / 2, 3, cpu / 16 * 16),
              &epoch->header.covered_ns);
        merge(making, SECTION_CPUS, KEYS(cpu), (uint64_t[N_CPUS_VALUES]){[CPUS_ONLINE_NS] = epoch->header.covered_ns});
    }
}

/* A busy kernel moves about half of a domain's fields, and wider domains balance less often. */
static void add_domain(const Making *making, uint32_t cpu, uint32_t level) {
    static const char *const names[] = {"SMT", "MC", "PKG", "NUMA"};
    static const uint32_t widths[] = {2, 16, 128, 256};
    static const double rates[N_LB_FIELDS] = {
        [LB_COUNT] = 200,         [LB_BALANCED] = 170, [LB_FAILED] = 20,   [LB_IMBALANCE_LOAD] = 3000,
        [LB_IMBALANCE_TASK] = 20, [LB_GAINED] = 10,    [LB_NOBUSYG] = 150,
    };
    double seconds = making->seconds / (level + 1);
    uint64_t values[N_DOMAIN_VALUES] = {[DOMAIN_COVERED_NS] = making->epoch->header.covered_ns};
    values[DOMAIN_COVERED_JIFFIES] = (uint64_t)(making->seconds * 250);
    for (size_t field = 0; field < DOMAIN_ALB_COUNT; field++)
        values[field] = rates[field % N_LB_FIELDS] > 0 ? noisy(making, rates[field % N_LB_FIELDS] * seconds) : 0;
    values[DOMAIN_TTWU_WAKE_REMOTE] = noisy(making, 800 * seconds);
    values[DOMAIN_TTWU_WAKE_REMOTE + 1] = noisy(making, 100 * seconds);

    uint32_t first = cpu / widths[level] * widths[level];
    Word span = word_format("%u-%u", first, MIN(first + widths[level], making->host->n_cpus) - 1);
    merge(making, SECTION_SCHED_DOMAINS,
          KEYS(cpu, name_of(making, names[level]), name_of(making, span.text), 0, level, 17), values);
}

static void add_schedstat(const Making *making) {
    static const double rates[N_SCHED_CPU_FIELDS] = {5, 0, 4000, 900, 2500, 1200, 8e8, 1e8, 3000};
    uint64_t covered_ns = making->epoch->header.covered_ns;
    for (uint32_t cpu = 0; cpu < making->host->n_cpus; cpu++) {
        uint64_t values[N_SCHED_CPU_VALUES] = {
            [SCHED_EVENTS_COVERED_NS] = covered_ns, [SCHED_TIMES_COVERED_NS] = covered_ns};
        values[SCHED_ELAPSED_JIFFIES] = cpu ? 0 : (uint64_t)(making->seconds * 250);
        for (size_t field = 0; field < N_SCHED_CPU_FIELDS; field++)
            values[field] = noisy(making, rates[field] * making->seconds);
        merge(making, SECTION_SCHED_CPUS, KEYS(cpu), values);
        for (uint32_t level = 0; level < (making->host->n_cpus > 16 ? 4U : 2U); level++)
            add_domain(making, cpu, level);
    }
}

static void add_counts(const Making *making, Name cgroup, uint32_t cpu, uint64_t cpu_time_ns, bool as_cell) {
    for (size_t i = 0; i < N_EVENTS; i++) {
        uint64_t values[N_COUNT_VALUES];
        count_scale(noisy(making, 3.0 * (double)cpu_time_ns), cpu_time_ns, cpu_time_ns, values);
        merge(making, SECTION_COUNTS_BY_CGROUP, KEYS(making->events[i], cgroup), values);
        merge(making, SECTION_COUNTS_BY_CPU, KEYS(making->events[i], cpu), values);
        if (as_cell)
            merge(making, SECTION_COUNT_CELLS, KEYS(making->events[i], cgroup, cpu), values);
    }
}

/* `seconds` is for how many seconds, added over CPUs, the cgroup was active. */
static void add_activity(const Making *making, uint32_t index, uint32_t cpu, double seconds, bool as_cell) {
    static const double rates[N_USAGE_VALUES] = {5e7, 6e6, 190, 190, 12, 300, 0.7};
    Name cgroup = making->cgroups[index];
    uint64_t usage[N_CPUS_VALUES] = {0};
    for (size_t i = 0; i < N_USAGE_VALUES; i++)
        usage[i] = noisy(making, rates[i] * seconds);
    merge(making, SECTION_CGROUPS, KEYS(cgroup), usage);
    merge(making, SECTION_CPUS, KEYS(cpu), usage);
    if (as_cell)
        merge(making, SECTION_CELLS, KEYS(cgroup, cpu), usage);

    /* From a microsecond to some milliseconds, with a longer tail in a longer time. */
    uint64_t waits[N_WAITS_VALUES] = {[WAITS_LONGEST_NS] = noisy(making, 3e6)};
    for (int bucket = 0; bucket < 28; bucket++)
        waits[WAITS_FIRST_BUCKET + bucket] = noisy(making, ldexp(40 * seconds, -abs(bucket - 7) / 2));
    merge(making, SECTION_WAITS, KEYS(cgroup), waits);
    if (!making->host->every_section)
        return;

    add_counts(making, cgroup, cpu, usage[USAGE_CPU_TIME_NS], as_cell);
    uint64_t left_ns = usage[USAGE_RUN_DELAY_NS];
    for (int i = 0; i < (as_cell ? 2 : N_HOLDERS); i++) {
        uint64_t held_ns = noisy(making, (double)left_ns / 2);
        merge(making, SECTION_BLAME, KEYS(cgroup, BLAME_HELD, making->cgroups[pick(making, making->host->n_cgroups)]),
              &held_ns);
        left_ns -= held_ns;
    }
    merge(making, SECTION_BLAME, KEYS(cgroup, BLAME_IDLE, NAME_EMPTY), &left_ns);
}

static void add_cgroups(const Making *making) {
    const SimulatedHost *host = making->host;
    bool is_short = making->seconds < 1.5;
    for (uint32_t cpu = 0; is_short && cpu < host->n_cpus; cpu++)
        for (uint32_t i = 0; i < host->active_per_cpu; i++)
            add_activity(making, pick(making, host->n_cgroups), cpu, making->seconds, true);
    double seconds_each = making->seconds * host->n_cpus * host->active_per_cpu / host->n_cgroups;
    for (uint32_t index = 0; !is_short && index < host->n_cgroups; index++)
        add_activity(making, index, index % host->n_cpus, seconds_each, false);
}

static void add_labels(const Making *making) {
    for (uint32_t index = 0; index < making->host->n_cgroups; index++) {
        Name label =
            name_of(making, word_format("team%u/service%u-%08x/main", index % 20, index / 4, index * 2654435761U).text);
        Name workload = name_of(making, word_format("team%u/service%u/main", index % 20, index / 4).text);
        merge(making, SECTION_CGROUP_INFO, KEYS(making->cgroups[index], label, workload),
              (uint64_t[N_CGROUP_INFO_VALUES]){100, index % 4 ? 0 : 200 * NS_PER_MS, 100 * NS_PER_MS});
        uint64_t n_throttled = noisy(making, making->seconds);
        if (index % 4 == 0)
            merge(making, SECTION_THROTTLING, KEYS(making->cgroups[index]),
                  (uint64_t[N_THROTTLING_VALUES]){(uint64_t)(making->seconds * 10), n_throttled,
                                                  noisy(making, 1e7) * n_throttled});
    }
}

/* Ten periods reach a few rungs, and more of them a score. */
static void add_demand(const Making *making) {
    double n_rungs = fmin(4 * making->seconds, 20);
    for (uint32_t index = 0; index < making->host->n_cgroups; index++)
        for (int i = 0; i < (int)n_rungs; i++) {
            uint64_t n = noisy(making, 10 * making->seconds / n_rungs);
            merge(making, SECTION_DEMAND, KEYS(making->cgroups[index], 5 + index % 20 + pick(making, 20)),
                  (uint64_t[N_DEMAND_VALUES]){n, n, n, n, n / 2});
        }
}

static void pick_origin(const Making *making, uint32_t *keys) {
    uint32_t index = pick(making, making->host->n_cgroups);
    keys[PROFILE_KEY_EVENT] = name_of(making, "cpu-clock");
    keys[PROFILE_KEY_EVENT_CODE] = name_of(making, "1:0");
    keys[PROFILE_KEY_CGROUP] = making->cgroups[index];
    keys[PROFILE_KEY_COMM] = name_of(making, word_format("service%u", index / 4).text);
    keys[PROFILE_KEY_LEVEL] = CODE_USER;
}

static void set_symbol(const Making *making, uint32_t *keys, uint32_t symbol) {
    keys[PROFILE_KEY_DSO] = name_of(making, word_format("lib%u.so", symbol % 16).text);
    keys[PROFILE_KEY_SYMBOL] = name_of(making, word_format("handle_%08x_request", symbol * 2654435761U).text);
}

static void add_profile(const Making *making) {
    double n_samples = making->seconds * making->host->n_cpus * SAMPLES_PER_CPU;
    double n_rows = fmin(n_samples, 2.0 * PROFILE_ROW_LIMIT);
    for (int row = 0; row < (int)n_rows; row++) {
        uint32_t keys[N_PROFILE_KEYS] = {0};
        pick_origin(making, keys);
        set_symbol(making, keys, pick(making, pick(making, N_SYMBOLS) + 1));
        uint64_t samples = noisy(making, n_samples / n_rows) + 1;
        merge(making, SECTION_PROFILE, keys,
              (uint64_t[N_PROFILE_VALUES]){samples, samples * NS_PER_SECOND / SAMPLES_PER_CPU});
    }
}

/* From 10 to 30 frames, each of which mostly calls the same one. */
static void add_stacks(const Making *making) {
    double n_samples = making->seconds * making->host->n_cpus * SAMPLES_PER_CPU;
    double n_stacks = fmin(fmin(n_samples, making->seconds * STACKS_A_SECOND), STACK_ROW_LIMIT / 4.0);
    Table *table = &making->epoch->tables[SECTION_STACKS];
    for (int i = 0; i < (int)n_stacks; i++) {
        uint32_t keys[N_STACK_KEYS] = {0};
        pick_origin(making, keys);
        for (uint32_t n_left = 10 + pick(making, 20), symbol = 0; n_left > 0; n_left--) {
            size_t row;
            set_symbol(making, keys, symbol);
            need(table_upsert(table, keys, &row) >= 0);
            keys[STACK_KEY_CALLER] = n_left > 1 ? (uint32_t)row + 1 : keys[STACK_KEY_CALLER];
            symbol = (symbol * 5 + 1 + (pick(making, 4) ? 0 : pick(making, 4))) % N_SYMBOLS;
        }
        uint64_t samples = noisy(making, n_samples / n_stacks) + 1;
        merge(making, SECTION_STACKS, keys,
              (uint64_t[N_STACK_VALUES]){samples, samples * NS_PER_SECOND / SAMPLES_PER_CPU, 1});
    }
}

/* As many pairs and single waits as are ever kept, with a pool of threads for each service. */
static void add_threads(const Making *making) {
    Name policy = name_of(making, "SCHED_OTHER"), thread = name_of(making, "worker-*");
    for (uint32_t row = 0; row < MIN(8 * making->host->n_cpus, 1024U); row++) {
        uint32_t keys[2][2];
        for (int side = 0; side < 2; side++) {
            uint32_t index = pick(making, making->host->n_cgroups);
            keys[side][0] = making->cgroups[index];
            keys[side][1] = name_of(making, word_format("service%u", index / 4).text);
        }
        uint64_t ns = noisy(making, 1e6 * making->seconds);
        merge(making, SECTION_THREADS,
              KEYS(BLAME_HELD, keys[0][0], keys[0][1], thread, keys[1][0], keys[1][1], thread, policy), &ns);
        uint32_t serial = (uint32_t)(making->epoch->header.wall_start_ns / NS_PER_MS) + row;
        for (uint32_t turn = 0; row % 8 == 0 && turn < 4; turn++)
            merge(making, SECTION_LONGEST_WAITS,
                  KEYS(keys[0][0], keys[0][1], thread, row / 8, serial, turn, turn ? keys[1][0] : 0,
                       turn ? keys[1][1] : 0, turn ? thread : 0),
                  (uint64_t[N_LONGEST_VALUES]){noisy(making, turn ? 1e6 : 4e6),
                                               turn ? 0 : (uint64_t)making->epoch->header.wall_start_ns + ns});
    }
}

Epoch *simulated_epoch(SimulatedHost *host, const EpochHeader *header) {
    AUTO_FREE Name *cgroups = calloc(host->n_cgroups, sizeof *cgroups);
    Making making = {host, epoch_new(), (double)header->covered_ns / NS_PER_SECOND, cgroups};
    need(cgroups && making.epoch);
    making.epoch->header = *header;
    for (uint32_t index = 0; index < host->n_cgroups; index++)
        cgroups[index] = cgroup_name(&making, index);
    making.events[0] = name_of(&making, "cycles");
    making.events[1] = name_of(&making, "instructions");

    add_host(&making);
    add_schedstat(&making);
    add_cgroups(&making);
    if (host->every_section) {
        for (size_t i = 0; i < N_EVENTS; i++)
            merge(&making, SECTION_EVENTS, KEYS(making.events[i], NAME_EMPTY), &header->covered_ns);
        add_labels(&making);
        add_demand(&making);
        add_profile(&making);
        add_stacks(&making);
        add_threads(&making);
    }
    need(epoch_bound(making.epoch) >= 0);
    return making.epoch;
}
