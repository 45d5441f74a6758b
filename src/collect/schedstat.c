/* The scheduler sections, from /proc/schedstat, or as far as the switch probe's SECTION_CPUS can stand in for it. */
#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "collect/collector.h"
#include "collect/schedstat-sysctl.h"
#include "decode/schedstat/schedstat-text.h"
#include "model/domain-names.h"
#include "model/section-cgroups.h"
#include "model/section-facts.h"

#define SCHEDSTAT_PATH "/proc/schedstat"
/* 8,192 CPUs with eight levels print about 180 MiB. */
#define SCHEDSTAT_SIZE_LIMIT ((size_t)256 * 1024 * 1024)

enum {
    SETTING_SET_SYSCTL
};

static const Setting settings[] = {
    [SETTING_SET_SYSCTL] =
        {.key = "set_sysctl",
         .type = SETTING_BOOL,
         .initial = "yes",
         .help =
             "Turn kernel.sched_schedstats on while the daemon runs, and back off when it ends. While that is off, the kernel counts no wake-ups or load balancing."},
};

static const SettingsSection schedstat_settings = {
    .name = "schedstat", .settings = settings, .n_settings = N_ELEMENTS(settings)};

typedef struct Schedstat {
    CollectContext *context;
    int fd; /* -1 where the file cannot be used, and `unusable` says why */
    int sysctl_fd;
    Buffer text;
    SchedSnapshot before;
    SchedSnapshot after;
    bool has_before;
    bool was_on;
    Error unusable;
    Error switched_off; /* why the sysctl is 0, if it is */
} Schedstat;

static bool schedstat_reconfigure(void *state) {
    Schedstat *schedstat = state;
    if (schedstat->fd < 0)
        return true;
    uint8_t wanted =
        setting_number(settings_block(schedstat->context->settings, &schedstat_settings), SETTING_SET_SYSCTL) != 0;
    Error cause = {"was turned off by something else"};
    if (opener_call(schedstat->context->opener, &sysctl_service, &wanted, NULL, NULL, &cause) >= 0 && !wanted)
        cause = (Error){"is 0, and set_sysctl forbids changing it"};
    error_write(
        &schedstat->switched_off, 0,
        "wake-ups and load balancing are not counted, because kernel.sched_schedstats %s; as root, run `sysctl kernel.sched_schedstats=1`",
        cause.message);
    return true;
}

/* Without the sysctl to read, the counters themselves have to tell. */
static bool sysctl_is_on(const Schedstat *schedstat) {
    char digit = '1';
    return schedstat->sysctl_fd < 0 || pread(schedstat->sysctl_fd, &digit, 1, 0) != 1 || digit != '0';
}

static int read_snapshot(Schedstat *schedstat, SchedSnapshot *snapshot, Error *error) {
    int r = lseek(schedstat->fd, 0, SEEK_SET) < 0 ? negative_errno()
                                                  : file_read_fd(schedstat->fd, SCHEDSTAT_SIZE_LIMIT, &schedstat->text);
    if (r < 0)
        return error_system(error, r, "cannot read " SCHEDSTAT_PATH);
    r = schedstat_text_parse(schedstat->text.data, schedstat->text.size, snapshot, error);
    if (r < 0)
        error_prefix(error, SCHEDSTAT_PATH);
    return r;
}

static int add_interval(Schedstat *schedstat, bool switched_off, Epoch *epoch) {
    SchedSnapshot *after = &schedstat->after;
    SchedInterval interval = {&schedstat->before, after, MAX(epoch->header.covered_ns, 1),
                              .switched_off = switched_off};
    if (!sched_jiffies_between(interval.before, after, &interval.jiffies))
        return 0;
    if (after->version < 17 && domains_name_by_topology(after, epoch) < 0)
        return -ENOMEM;
    return sched_interval_add(&interval, epoch);
}

static int sample_file(Schedstat *schedstat, Epoch *epoch, Error *error) {
    /* After a failure the last reading is older than the epoch, so the next one only starts afresh. */
    bool has_before = schedstat->has_before;
    schedstat->has_before = false;
    int r = read_snapshot(schedstat, &schedstat->after, error);
    if (r < 0)
        return r;

    bool on = sysctl_is_on(schedstat);
    if (facts_add(epoch, FACT_SCHEDSTAT_VERSION, word_format("%u", schedstat->after.version).text) < 0 ||
        (has_before && add_interval(schedstat, !on || !schedstat->was_on, epoch) < 0))
        return error_no_memory(error);
    sched_snapshot_swap(&schedstat->before, &schedstat->after);
    schedstat->has_before = true;
    schedstat->was_on = on;
    return 0;
}

/* Counted between the ends of the span, so that rounding does not build up over a sum. */
static uint64_t elapsed_jiffies(const Epoch *epoch) {
    const char *hz_text = facts_get(epoch, FACT_HZ);
    uint64_t hz;
    if (!hz_text || text_parse_u64(hz_text, &hz) < 0 || hz == 0)
        return 0;
    int64_t tick_ns = NS_PER_SECOND / (int64_t)hz;
    int64_t end_ns = epoch->header.span.end_ns;
    return (uint64_t)(end_ns / tick_ns - (end_ns - (int64_t)epoch->header.covered_ns) / tick_ns);
}

static int sample_probe(const Schedstat *schedstat, Epoch *epoch) {
    const Table *probed = &epoch->tables[SECTION_CPUS];
    Table *cpus = &epoch->tables[SECTION_SCHED_CPUS];
    for (size_t row = 0; row < probed->n_rows; row++) {
        const uint64_t *usage = table_values(probed, row);
        const uint64_t values[N_SCHED_CPU_VALUES] = {
            [SCHED_RQ_CPU_TIME] = usage[USAGE_CPU_TIME_NS],
            [SCHED_RUN_DELAY] = usage[USAGE_RUN_DELAY_NS],
            [SCHED_PCOUNT] = usage[USAGE_PCOUNT],
            [SCHED_TIMES_COVERED_NS] = usage[CPUS_ONLINE_NS],
            [SCHED_ELAPSED_JIFFIES] = row == 0 ? elapsed_jiffies(epoch) : 0,
        };
        if (table_merge_row(cpus, table_keys(probed, row), values) < 0)
            return -ENOMEM;
    }
    cpus->covered_ns = probed->covered_ns;
    return facts_add(epoch, FACT_UNAVAILABLE "schedstat", schedstat->unusable.message);
}

static int schedstat_sample(void *state, Epoch *epoch, Error *error) {
    Schedstat *schedstat = state;
    if (schedstat->fd >= 0)
        return sample_file(schedstat, epoch, error);
    return sample_probe(schedstat, epoch) < 0 ? error_no_memory(error) : 0;
}

static const char *schedstat_shortfall(void *state) {
    const Schedstat *schedstat = state;
    if (schedstat->fd < 0)
        return schedstat->unusable.message;
    return schedstat->was_on ? NULL : schedstat->switched_off.message;
}

static void schedstat_status(void *state, JsonWriter *details) {
    const Schedstat *schedstat = state;
    json_add_measured(details, "version", schedstat->fd >= 0, schedstat->before.version);
}

static void schedstat_stop(void *state) {
    Schedstat *schedstat = state;
    closep(&schedstat->fd);
    closep(&schedstat->sysctl_fd);
    buffer_clear(&schedstat->text);
    sched_snapshot_clear(&schedstat->before);
    sched_snapshot_clear(&schedstat->after);
}

static int open_file(Schedstat *schedstat, Error *error) {
    schedstat->fd = open(SCHEDSTAT_PATH, O_RDONLY | O_CLOEXEC);
    if (schedstat->fd < 0 && errno == ENOENT)
        return error_set(error, ENOENT,
                         "there is no " SCHEDSTAT_PATH
                         "; wake-ups and load balancing need a kernel with CONFIG_SCHEDSTATS");
    if (schedstat->fd < 0)
        return error_system(error, errno, "cannot open " SCHEDSTAT_PATH);

    /* The sysctl is set only for a file that can be read, and the first reading that counts comes after it. */
    int r = read_snapshot(schedstat, &schedstat->before, error);
    if (r >= 0)
        schedstat_reconfigure(schedstat);
    schedstat->sysctl_fd = open(SYSCTL_PATH, O_RDONLY | O_CLOEXEC);
    schedstat->was_on = sysctl_is_on(schedstat);
    return r < 0 ? r : read_snapshot(schedstat, &schedstat->before, error);
}

static int schedstat_start(void *state, CollectContext *context, Error *error) {
    (void)error;
    Schedstat *schedstat = state;
    *schedstat = (Schedstat){.context = context, .sysctl_fd = -1, .has_before = true};
    if (open_file(schedstat, &schedstat->unusable) < 0)
        closep(&schedstat->fd);
    return 0;
}

const Collector schedstat_collector = {
    .name = "schedstat",
    .state_size = sizeof(Schedstat),
    .settings = &schedstat_settings,
    .services = (const OpenerService *const[]){&sysctl_service, NULL},
    .start = schedstat_start,
    .reconfigure = schedstat_reconfigure,
    .sample = schedstat_sample,
    .sections = SECTION_BIT(SECTION_SCHED_CPUS) | SECTION_BIT(SECTION_SCHED_DOMAINS),
    .shortfall = schedstat_shortfall,
    .status = schedstat_status,
    .stop = schedstat_stop,
};
