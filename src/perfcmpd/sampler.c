#include "perfcmpd/sampler.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "perfcmpd/alerting.h"
#include "perfcmpd/config.h"
#include "perfcmpd/sources.h"

#define ONLINE_CPUS "/sys/devices/system/cpu/online"
#define POSSIBLE_CPUS "/sys/devices/system/cpu/possible"
/* The two clocks are read one after the other; a larger difference than this is a suspend. */
#define SUSPEND_THRESHOLD_NS (50 * NS_PER_MS)

typedef struct Instant {
    int64_t boottime_ns;
    int64_t awake_ns;
    int64_t wall_ns;
} Instant;

struct Sampler {
    Daemon *daemon;
    CollectContext context;
    Sources sources;
    sd_event_source *timer;
    Epoch *epoch; /* used for one sample after another */
    Instant sampled;
    int64_t stored_ns; /* CLOCK_MONOTONIC, when an epoch last reached the store */
    uint64_t n_missed;
    int online_fd;
    Buffer online_list;
    LogLimit log_limit;
};

/* Reads again if it was preempted in between, which would pass for a suspend or a step of the wall clock. */
static Instant instant_now(void) {
    Instant now;
    int attempts = 0;
    do {
        now.awake_ns = clock_now_ns(CLOCK_MONOTONIC);
        now.boottime_ns = clock_now_ns(CLOCK_BOOTTIME);
        now.wall_ns = clock_now_ns(CLOCK_REALTIME);
    } while (clock_now_ns(CLOCK_MONOTONIC) - now.awake_ns > NS_PER_MS && ++attempts < 4);
    return now;
}

Counters *sampler_counters(const Sampler *sampler) {
    return sampler->context.counters;
}

static void warn(Sampler *sampler, const char *what, const Error *error) {
    if (log_limit_allows(&sampler->log_limit))
        log_warning("%s: %s (said at most once a minute)", what, error->message);
}

static void store_marks(Sampler *sampler) {
    for (MarkKind kind = 0; kind < N_MARK_KINDS; kind++) {
        char *name = sampler->context.marks[kind];
        Error error;
        if (*name && store_mark(sampler->daemon->store, kind, name, &error) < 0)
            warn(sampler, "a mark was lost", &error);
        *name = '\0';
    }
}

static int follow_online_cpus(Sampler *sampler, Error *error) {
    int r = lseek(sampler->online_fd, 0, SEEK_SET) < 0
                ? negative_errno()
                : file_read_fd(sampler->online_fd, (size_t)CPU_NUMBER_LIMIT * 8, &sampler->online_list);
    if (r < 0)
        return error_system(error, r, "cannot read " ONLINE_CPUS);

    CollectContext *context = &sampler->context;
    const char *list = text_strip(sampler->online_list.data);
    CLEANUP(cpuset_clear) CpuSet online = {0};
    r = cpuset_parse(&online, list, error);
    if (r < 0)
        return r;
    if (context->online.n_words > 0 && !cpuset_equal(&online, &context->online))
        snprintf(context->marks[MARK_HOTPLUG], sizeof *context->marks, "CPUs online: %.114s", list);
    cpuset_clear(&context->online);
    context->online = (CpuSet){TAKE_PTR(online.words), online.n_words};
    return 0;
}

/* Nothing ran while the host was suspended, so that time becomes a gap before the epoch and the rates stay true. */
static EpochHeader next_header(const Sampler *sampler, Instant now) {
    int64_t length_ns = now.boottime_ns - sampler->sampled.boottime_ns;
    int64_t awake_ns = now.awake_ns - sampler->sampled.awake_ns;
    if (length_ns - awake_ns > SUSPEND_THRESHOLD_NS)
        length_ns = awake_ns;

    uint64_t number = store_next_epoch_number(sampler->daemon->store);
    int64_t end_ns = store_time(sampler->daemon->store, now.boottime_ns);
    return (EpochHeader){
        .first = number,
        .last = number,
        .n_epochs = 1,
        .span = {end_ns - length_ns, end_ns},
        .wall_start_ns = now.wall_ns - length_ns,
        .wall_end_ns = now.wall_ns,
        .covered_ns = (uint64_t)length_ns,
    };
}

static void take_sample(Sampler *sampler, Epoch *epoch) {
    Instant now = instant_now();
    epoch->header = next_header(sampler, now);
    sampler->sampled = now;
    sampler->context.closed_ns = now.awake_ns;
    sources_sample(&sampler->sources, epoch);
}

int sampler_close_epoch(Sampler *sampler, EpochHeader *ret_header, Error *error) {
    /* If this fails, nothing has been sampled, and the next epoch is simply longer. */
    Epoch *epoch = sampler->epoch;
    int r = follow_online_cpus(sampler, error);
    if (r < 0)
        return r;

    epoch_recycle(epoch);
    take_sample(sampler, epoch);
    r = epoch_bound(epoch) < 0 ? error_no_memory(error) : store_append(sampler->daemon->store, epoch, error);
    if (r < 0)
        return r;
    sampler->stored_ns = sampler->sampled.awake_ns;
    store_marks(sampler);

    Error alert_error;
    if (alerting_observe(sampler->daemon->alerting, epoch, &alert_error) < 0)
        warn(sampler, "alert rules passed over an epoch", &alert_error);
    if (ret_header)
        *ret_header = epoch->header;
    return 0;
}

static void close_epoch_early(CollectContext *context) {
    Sampler *sampler = (Sampler *)((char *)context - offsetof(Sampler, context));
    Error error;
    if (sampler_close_epoch(sampler, NULL, &error) < 0)
        warn(sampler, "an epoch was missed", &error);
}

static int arm(Sampler *sampler) {
    int r = sd_event_source_set_time(sampler->timer, (uint64_t)(sampler->context.deadline_ns / NS_PER_US));
    return r < 0 ? r : sd_event_source_set_enabled(sampler->timer, SD_EVENT_ONESHOT);
}

static int on_deadline(sd_event_source *source, uint64_t usec, void *context) {
    (void)source;
    (void)usec;
    Sampler *sampler = context;
    int64_t interval_ns = sampler->context.interval_ns;
    int64_t n_passed = MAX(clock_now_ns(CLOCK_MONOTONIC) - sampler->context.deadline_ns, 0) / interval_ns;
    sampler->n_missed += (uint64_t)n_passed;
    sampler->context.deadline_ns += (n_passed + 1) * interval_ns;

    Error error;
    if (sampler_close_epoch(sampler, NULL, &error) < 0) {
        sampler->n_missed++;
        warn(sampler, "an epoch was missed", &error);
    }
    return arm(sampler);
}

static int count_possible_cpus(uint32_t *ret, Error *error) {
    CLEANUP(cpuset_clear) CpuSet possible = {0};
    int r = cpuset_read(&possible, POSSIBLE_CPUS, error);
    CPUSET_FOREACH(cpu, &possible)
        *ret = cpu + 1;
    return r;
}

int sampler_new(Daemon *daemon, Sampler **ret, Error *error) {
    Sampler *sampler = *ret = calloc(1, sizeof *sampler);
    if (!sampler)
        return error_no_memory(error);
    sampler->daemon = daemon;
    sampler->context = (CollectContext){daemon->event, daemon->opener, daemon->settings,
                                        config_interval_ns(daemon->settings), .close_epoch = close_epoch_early};
    sampler->online_fd = open(ONLINE_CPUS, O_RDONLY | O_CLOEXEC);
    if (sampler->online_fd < 0)
        return error_system(error, errno, "cannot open " ONLINE_CPUS);
    int r = count_possible_cpus(&sampler->context.n_possible_cpus, error);
    if (r >= 0)
        r = follow_online_cpus(sampler, error);
    if (r < 0)
        return r;

    /* Sources take unequal times to start. A sample that is thrown away gives them all the same beginning. */
    sampler->sampled = instant_now();
    sources_configure(&sampler->sources, config_collectors(), &sampler->context);
    sampler->epoch = epoch_new();
    if (!sampler->epoch)
        return error_no_memory(error);
    take_sample(sampler, sampler->epoch);

    sampler->stored_ns = sampler->sampled.awake_ns;
    sampler->context.deadline_ns = sampler->sampled.awake_ns + sampler->context.interval_ns;
    /* An accuracy of 0 would mean 250 ms. */
    r = sd_event_add_time(sampler->context.event, &sampler->timer, CLOCK_MONOTONIC,
                          (uint64_t)(sampler->context.deadline_ns / NS_PER_US), 1, on_deadline, sampler);
    if (r >= 0)
        r = sd_event_source_set_priority(sampler->timer, SD_EVENT_PRIORITY_IMPORTANT);
    if (r >= 0)
        r = sd_event_source_set_exit_on_failure(sampler->timer, true);
    return r < 0 ? error_system(error, r, "cannot set the epoch timer") : 0;
}

Sampler *sampler_free(Sampler *sampler) {
    if (!sampler)
        return NULL;
    Error error;
    if (sampler->timer && sampler_close_epoch(sampler, NULL, &error) < 0)
        log_warning("the last epoch was lost: %s", error.message);

    sources_stop(&sampler->sources);
    sd_event_source_disable_unref(sampler->timer);
    epoch_free(sampler->epoch);
    closep(&sampler->online_fd);
    buffer_clear(&sampler->online_list);
    cpuset_clear(&sampler->context.online);
    free(sampler);
    return NULL;
}

void sampler_reconfigure(Sampler *sampler) {
    /* No epoch mixes old settings with new ones. */
    close_epoch_early(&sampler->context);

    int64_t interval_ns = config_interval_ns(sampler->daemon->settings);
    if (interval_ns != sampler->context.interval_ns) {
        sampler->context.interval_ns = interval_ns;
        sampler->context.deadline_ns = sampler->sampled.awake_ns + interval_ns;
        arm(sampler);
    }
    sampler->context.settings = sampler->daemon->settings;
    sources_configure(&sampler->sources, config_collectors(), &sampler->context);
}

bool sampler_is_making_epochs(const Sampler *sampler) {
    return clock_now_ns(CLOCK_MONOTONIC) - sampler->stored_ns < 2 * sampler->context.interval_ns + NS_PER_SECOND;
}

void sampler_status(const Sampler *sampler, JsonWriter *status) {
    json_add_u64(status, "epochs", store_newest_epoch_number(sampler->daemon->store));
    json_add_u64(status, "missed_epochs", sampler->n_missed);
    json_add_i64(status, "interval_ns", sampler->context.interval_ns);
    sources_status(&sampler->sources, status);
}
