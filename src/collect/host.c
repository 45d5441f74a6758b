/*
 * What the host is like: its identity and scheduler settings in SECTION_FACTS, and SECTION_TOPOLOGY. Every epoch has
 * both, but the settings are read every 5 seconds, and the topology only for 3 seconds after the online CPUs change.
 */
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "collect/collector.h"
#include "collect/host-topology.h"

#define HOTPLUG_SETTLES_NS (3 * NS_PER_SECOND)
/* Settings announce no change, and reading them all costs more than the rest of an epoch's facts. */
#define SETTINGS_REFRESH_NS (5 * NS_PER_SECOND)
#define FACT_VALUE_SIZE 4096

typedef struct Host {
    CollectContext *context;
    int debugfs_fd; /* the scheduler's directory, or negative */
    glob_t sysctls;
    Epoch *facts;
    int64_t facts_expire_ns;
    CpuPlace *places;
    size_t n_places;
    size_t n_online;          /* at the last reading after a hotplug */
    int64_t places_settle_ns; /* after a hotplug they are read in each epoch until then; else 0 */
} Host;

static const char *const debugfs_tunables[] = {
    "features",
    "preempt",
    "base_slice_ns",
    "latency_ns",
    "min_granularity_ns",
    "idle_min_granularity_ns",
    "wakeup_granularity_ns",
    "migration_cost_ns",
    "nr_migrate",
    "tunable_scaling",
};

/* Only debugfs's top directory is closed to other users, so the main process can read, and not write, beneath this. */
static int open_debugfs(OpenerCall *call, Error *error) {
    int r = opener_pass(call, open("/sys/kernel/debug/sched", O_PATH | O_DIRECTORY | O_CLOEXEC));
    return r < 0 ? error_system(error, r, "cannot open the scheduler's debugfs directory") : 0;
}

static const OpenerService debugfs_service = {.serve = open_debugfs};

/* A file that cannot be read is no fact. */
static int add_file(Epoch *facts, const char *name, int dir_fd, const char *path) {
    char value[FACT_VALUE_SIZE];
    return file_read_line(dir_fd, path, value, sizeof value) < 0 ? 0 : facts_add(facts, name, text_strip(value));
}

static int add_identity(Epoch *facts) {
    struct utsname system;
    struct timespec tick;
    if (uname(&system) < 0 || clock_getres(CLOCK_MONOTONIC_COARSE, &tick) < 0)
        return negative_errno();
    int64_t tick_ns = MAX(tick.tv_nsec, 1);
    if (facts_add(facts, FACT_HOSTNAME, getenv("PERFCMP_HOSTNAME") ?: system.nodename) < 0 ||
        facts_add(facts, FACT_KERNEL, system.release) < 0 ||
        facts_add(facts, FACT_HZ, word_format("%d", (int)((NS_PER_SECOND + tick_ns / 2) / tick_ns)).text) < 0 ||
        add_file(facts, FACT_COMMAND_LINE, AT_FDCWD, "/proc/cmdline") < 0 ||
        add_file(facts, FACT_BOOT_ID, AT_FDCWD, "/proc/sys/kernel/random/boot_id") < 0)
        return -ENOMEM;
    return 0;
}

static int add_settings(const Host *host, Epoch *facts) {
    char text[128];
    int r = 0;
    for (size_t i = 0; r >= 0 && i < host->sysctls.gl_pathc; i++) {
        snprintf(text, sizeof text, "kernel.%s", basename(host->sysctls.gl_pathv[i]));
        r = add_file(facts, text, AT_FDCWD, host->sysctls.gl_pathv[i]);
    }
    for (size_t i = 0; r >= 0 && host->debugfs_fd >= 0 && i < N_ELEMENTS(debugfs_tunables); i++)
        r = add_file(facts, word_format("sched.%s", debugfs_tunables[i]).text, host->debugfs_fd, debugfs_tunables[i]);

    snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu%u/cpufreq/scaling_governor",
             cpuset_next(&host->context->online, 0));
    if (r < 0 || add_file(facts, "governor", AT_FDCWD, text) < 0 ||
        add_file(facts, "smt", AT_FDCWD, "/sys/devices/system/cpu/smt/control") < 0 ||
        add_file(facts, FACT_SCHED_EXT, AT_FDCWD, "/sys/kernel/sched_ext/root/ops") < 0)
        return -ENOMEM;
    return 0;
}

static int read_facts(Host *host) {
    AUTO_EPOCH Epoch *facts = epoch_new();
    int r = facts ? add_identity(facts) : -ENOMEM;
    if (r >= 0)
        r = add_settings(host, facts);
    if (r < 0)
        return r;
    epoch_free(host->facts);
    host->facts = TAKE_PTR(facts);
    return 0;
}

static bool places_are_current(const Host *host) {
    const CpuSet *online = &host->context->online;
    for (size_t i = 0; host->places && i < host->n_places; i++)
        if (!cpuset_has(online, host->places[i].keys[TOPOLOGY_KEY_CPU]))
            return false;
    return host->n_places == cpuset_count(online);
}

/* All of them, because a cache is known by its lowest online CPU. */
static int read_places(Host *host) {
    CpuPlace *places = calloc(cpuset_count(&host->context->online) + 1, sizeof *places);
    if (!places)
        return -ENOMEM;
    free(host->places);
    host->places = places;
    host->n_places = 0;
    CPUSET_FOREACH(cpu, &host->context->online) {
        places[host->n_places++] = cpu_place_read(cpu);
    }
    return 0;
}

/* A CPU is listed as online before sysfs describes it, and its caches come last. */
static void drop_half_made_places(Host *host) {
    uint32_t cache_level = 0;
    for (size_t i = 0; i < host->n_places; i++)
        if (host->places[i].keys[TOPOLOGY_KEY_CACHE] != TOPOLOGY_UNKNOWN)
            cache_level = MAX(cache_level, host->places[i].keys[TOPOLOGY_KEY_CACHE_LEVEL]);
    size_t n_kept = 0;
    for (size_t i = 0; i < host->n_places; i++) {
        const uint32_t *keys = host->places[i].keys;
        bool has_cache = keys[TOPOLOGY_KEY_CACHE] != TOPOLOGY_UNKNOWN && keys[TOPOLOGY_KEY_CACHE_LEVEL] == cache_level;
        if (keys[TOPOLOGY_KEY_CORE] != TOPOLOGY_UNKNOWN && (has_cache || !cache_level))
            host->places[n_kept++] = host->places[i];
    }
    host->n_places = n_kept;
}

static int refresh(Host *host, int64_t now_ns) {
    bool is_first = !host->places;
    bool hotplug = host->places_settle_ns || !places_are_current(host);
    int r = hotplug ? read_places(host) : 0;
    if (hotplug && r >= 0 && !is_first) {
        if (!host->places_settle_ns || host->n_places != host->n_online) {
            host->places_settle_ns = now_ns + HOTPLUG_SETTLES_NS;
            host->facts_expire_ns = now_ns;
        }
        host->n_online = host->n_places;
        if (now_ns < host->places_settle_ns)
            drop_half_made_places(host);
        else
            host->places_settle_ns = 0;
    }
    if (r < 0 || (host->facts && now_ns < host->facts_expire_ns))
        return r;
    host->facts_expire_ns = now_ns + SETTINGS_REFRESH_NS;
    return read_facts(host);
}

static int fill(Host *host, Epoch *epoch) {
    /* The facts that are kept cover an instant, and this makes them cover the epoch. */
    uint64_t ns = MAX(epoch->header.covered_ns, 1);
    Table *facts = &host->facts->tables[SECTION_FACTS];
    for (size_t row = 0; row < facts->n_rows; row++)
        table_values(facts, row)[FACT_HELD_NS] = ns;
    if (epoch_add(epoch, host->facts, SECTION_BIT(SECTION_FACTS)) < 0)
        return -ENOMEM;
    epoch->tables[SECTION_FACTS].covered_ns = ns;

    Table *topology = &epoch->tables[SECTION_TOPOLOGY];
    for (size_t i = 0; i < host->n_places; i++)
        if (table_merge_row(topology, host->places[i].keys, &ns) < 0)
            return -ENOMEM;
    topology->covered_ns = ns;
    return 0;
}

static int host_sample(void *state, Epoch *epoch, Error *error) {
    int r = refresh(state, epoch->header.span.end_ns);
    if (r >= 0)
        r = fill(state, epoch);
    return r < 0 ? error_system(error, r, "cannot note the host's settings") : 0;
}

/* Also tries debugfs again, which may have been mounted since. */
static bool host_reconfigure(void *state) {
    Host *host = state;
    if (host->debugfs_fd < 0)
        host->debugfs_fd = opener_open(host->context->opener, &debugfs_service, NULL, NULL);
    host->facts = epoch_free(host->facts);
    return true;
}

static void host_stop(void *state) {
    Host *host = state;
    closep(&host->debugfs_fd);
    globfree(&host->sysctls);
    epoch_free(host->facts);
    free(host->places);
}

static int host_start(void *state, CollectContext *context, Error *error) {
    Host *host = state;
    *host = (Host){.context = context, .debugfs_fd = -1};
    if (glob("/proc/sys/kernel/sched_*", 0, NULL, &host->sysctls) == GLOB_NOSPACE ||
        glob("/proc/sys/kernel/numa_balancing", GLOB_APPEND, NULL, &host->sysctls) == GLOB_NOSPACE)
        return error_no_memory(error);
    host_reconfigure(host);
    return 0;
}

const Collector host_collector = {
    .name = "host",
    .state_size = sizeof(Host),
    .services = (const OpenerService *const[]){&debugfs_service, NULL},
    .start = host_start,
    .reconfigure = host_reconfigure,
    .sample = host_sample,
    .sections = SECTION_BIT(SECTION_FACTS) | SECTION_BIT(SECTION_TOPOLOGY),
    .stop = host_stop,
};
