/*
 * The daemon's CPU time for one epoch of a simulated host of 256 CPUs and 1,000 cgroups, 16 of them active on each CPU,
 * from the kernel's text and the switch probe's tables onwards. The kernel's own work in printing the text is not in
 * it.
 */
#include <err.h>
#include <inttypes.h>

#include "alert/engine.h"
#include "base/array.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "decode/schedstat/schedstat-text.h"
#include "model/section-cgroups.h"
#include "store/store.h"
#include "tests/support/fake-cgroups.h"
#include "tests/support/fake-tables.h"
#include "tests/support/need.h"
#include "tests/support/seeded.h"

enum {
    N_CPUS = 256,
    N_CGROUPS = 1000,
    ACTIVE_PER_CPU = 16,
    CULPRITS_PER_CELL = 2,
    V17_DOMAIN_FIELDS = 45,
    N_EPOCHS = 61,
    BAR_MS = 10,
};

typedef enum Stage {
    PARSE,
    MERGE,
    STORE,
    WATCH,
    N_STAGES
} Stage;

typedef struct Host {
    FakeCgroups fake;
    uint64_t cgroups[N_CGROUPS];
    FakeTables probe;
    Buffer text;
    SchedSnapshot before;
    SchedSnapshot after;
    Store *store;
    AlertEngine *alerts;
    uint64_t seed;
} Host;

static uint64_t noisy(Host *host, uint64_t mean) {
    return mean / 2 + seeded_below(&host->seed, mean);
}

/* Running totals as long as those of a host that has been up for weeks, of which half move. */
static void print_counters(Host *host, size_t n, uint64_t second, uint64_t rate) {
    for (size_t i = 0; i < n; i++)
        need(buffer_printf(&host->text, " %" PRIu64,
                           i % 2 ? 0 : (2000000 + second) * rate + seeded_below(&host->seed, rate)));
}

static void print_schedstat(Host *host, uint64_t second) {
    static const char *const names[] = {"SMT", "MC", "PKG", "NUMA"};
    static const unsigned widths[] = {2, 16, 128, N_CPUS};
    host->text.size = 0;
    need(buffer_printf(&host->text, "version 17\ntimestamp %" PRIu64 "\n", (UINT64_C(1) << 32) + second * 250));
    for (unsigned cpu = 0; cpu < N_CPUS; cpu++) {
        uint64_t uptime = 2000000 + second;
        need(buffer_printf(&host->text,
                           "cpu%u 0 0 %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
                           cpu, uptime * 400, uptime * 90, uptime * 250, uptime * 120, uptime * 800000000,
                           uptime * 100000000, uptime * 300));
        for (unsigned level = 0; level < N_ELEMENTS(widths); level++) {
            need(buffer_printf(&host->text, "\ndomain%u %s ", level, names[level]));
            for (unsigned word = N_CPUS / 32; word-- > 0;) {
                uint32_t bits = 0;
                for (unsigned bit = 0; bit < 32; bit++)
                    bits |= (uint32_t)((word * 32 + bit) / widths[level] == cpu / widths[level]) << bit;
                need(buffer_printf(&host->text, "%08x%s", bits, word ? "," : ""));
            }
            print_counters(host, V17_DOMAIN_FIELDS, second, 100);
        }
        need(buffer_printf(&host->text, "\n"));
    }
}

static void fill_cpu(Host *host, uint32_t cpu) {
    uint64_t active[ACTIVE_PER_CPU];
    for (size_t i = 0; i < ACTIVE_PER_CPU; i++)
        active[i] = host->cgroups[seeded_below(&host->seed, N_CGROUPS)];

    for (uint32_t i = 0; i < ACTIVE_PER_CPU; i++) {
        struct switch_cell *cell = fake_tables_cell(&host->probe, cpu, active[i]);
        *cell = (struct switch_cell){.row = cell->row,
                                     .cpu_time_ns = noisy(host, 50000000),
                                     .minor_faults = noisy(host, 300),
                                     .switches = noisy(host, 190),
                                     .migrations = (uint32_t)noisy(host, 12),
                                     .pcount = noisy(host, 190),
                                     .idle_ns = noisy(host, 500000),
                                     .longest_wait_ns = noisy(host, 3000000)};
        cell->run_delay_ns = cell->idle_ns;
        for (size_t bucket = 0; bucket < 24; bucket++)
            cell->waits[bucket] = (uint32_t)noisy(host, 8);
        for (uint32_t k = 0; k < CULPRITS_PER_CELL; k++) {
            uint64_t ns = noisy(host, 2500000);
            fake_tables_pair(&host->probe, cell, active[(i + k + 1) % ACTIVE_PER_CPU], ns);
            cell->run_delay_ns += ns;
        }
    }
}

static int ignore_incident(const IncidentRecord *record, void *context, Error *unused) {
    (void)record;
    (void)context;
    (void)unused;
    return 0;
}

static void start(Host *host, const Settings *settings) {
    fake_cgroups_start(&host->fake);
    fake_cgroups_make(&host->fake, "v2/kubepods.slice");
    for (size_t i = 0; i < N_CGROUPS; i++) {
        char path[256];
        snprintf(path, sizeof path,
                 "v2/kubepods.slice/cri-containerd-%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "%016" PRIx64 ".scope",
                 seeded_next(&host->seed), seeded_next(&host->seed), seeded_next(&host->seed),
                 seeded_next(&host->seed));
        host->cgroups[i] = fake_cgroups_make(&host->fake, path);
    }
    fake_tables_start(&host->probe, N_CPUS);
    static Rules rules;
    need(rules_load(settings, &rules, &error));
    need(alert_engine_new(&rules, NS_PER_SECOND, (IncidentSink){.report = ignore_incident}, &host->alerts, &error));
    need(store_open(NULL, "simulated", settings, &host->store, &error));
    print_schedstat(host, 0);
    need(schedstat_text_parse(host->text.data, host->text.size, &host->before, &error));
}

static int64_t lap(int64_t *since_ns) {
    int64_t before_ns = *since_ns;
    *since_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
    return *since_ns - before_ns;
}

static void make_epoch(Host *host, uint64_t second, int64_t ret_ns[N_STAGES]) {
    print_schedstat(host, second);
    for (uint32_t cpu = 0; cpu < N_CPUS; cpu++)
        fill_cpu(host, cpu);
    AUTO_EPOCH Epoch *epoch = fake_cgroups_sample(&host->fake);
    uint64_t number = store_next_epoch_number(host->store);
    int64_t end_ns = store_time(host->store, (int64_t)(second + 1) * NS_PER_SECOND + NS_PER_DAY * 400);
    epoch->header = (EpochHeader){number, number,       1, {end_ns - NS_PER_SECOND, end_ns}, end_ns - NS_PER_SECOND,
                                  end_ns, NS_PER_SECOND};

    int64_t since_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
    need(schedstat_text_parse(host->text.data, host->text.size, &host->after, &error));
    need(sched_interval_add(&(SchedInterval){&host->before, &host->after, NS_PER_SECOND, 250}, epoch));
    sched_snapshot_swap(&host->before, &host->after);
    ret_ns[PARSE] = lap(&since_ns);

    need(switch_drain(&host->probe.drain, 0, host->fake.cgroups, epoch));
    for (Section section = 0; section < N_SECTIONS; section++)
        if (epoch->tables[section].n_rows)
            epoch->tables[section].covered_ns = NS_PER_SECOND;
    need(epoch_bound(epoch));
    ret_ns[MERGE] = lap(&since_ns);

    need(store_append(host->store, epoch, &error));
    ret_ns[STORE] = lap(&since_ns);
    need(alert_engine_observe(host->alerts, epoch, &error));
    ret_ns[WATCH] = lap(&since_ns);
    if (epoch->tables[SECTION_SCHED_DOMAINS].n_rows != (size_t)4 * N_CPUS ||
        epoch->tables[SECTION_CGROUPS].n_rows < N_CGROUPS * 9 / 10)
        errx(EXIT_FAILURE, "the epoch lacks rows");
}

static int compare_times(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

int main(void) {
    static const SettingsSection *const sections[] = {&store_settings, &alert_settings, &rule_settings, NULL};
    static Host host;
    CLEANUP(settings_freep) Settings *settings = NULL;
    need(settings_parse("", 0, "defaults", sections, SETTINGS_ALL_KNOWN, &settings, &error));
    start(&host, settings);

    int64_t times_ns[N_STAGES][N_EPOCHS];
    for (size_t i = 0; i < N_EPOCHS; i++) {
        int64_t taken_ns[N_STAGES];
        make_epoch(&host, i + 1, taken_ns);
        for (Stage stage = 0; stage < N_STAGES; stage++)
            times_ns[stage][i] = taken_ns[stage];
    }
    store_close(host.store);
    fake_cgroups_stop(&host.fake);
    fake_tables_stop(&host.probe);

    double ms[N_STAGES];
    for (Stage stage = 0; stage < N_STAGES; stage++) {
        ARRAY_SORT(times_ns[stage], N_EPOCHS, compare_times);
        int64_t median_ns = times_ns[stage][N_EPOCHS / 2];
        ms[stage] = (double)median_ns / NS_PER_MS;
    }
    bool met = ms[PARSE] + ms[MERGE] <= BAR_MS;
    printf("256 CPUs, 1,000 cgroups, 16 active on each CPU; medians of %d epochs:\n", N_EPOCHS);
    printf("  parse %zu KiB of schedstat and subtract  %5.1f ms\n", host.text.size / 1024, ms[PARSE]);
    printf("  merge the probe's tables                 %5.1f ms\n", ms[MERGE]);
    printf("  both                                     %5.1f ms (at most %d%s)\n", ms[PARSE] + ms[MERGE], BAR_MS,
           met ? "" : ": MISSED");
    printf("  then pack for the store                  %5.1f ms\n", ms[STORE]);
    printf("  then run the alert rules                 %5.1f ms\n", ms[WATCH]);
    return !met;
}
