#include "decode/schedstat/sched-series.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "model/section-facts.h"

/* Files give jiffies but not HZ. This only keeps coverage in proportion: nothing shows it as time. */
#define NOMINAL_JIFFY_NS ((uint64_t)NS_PER_MS)

void sched_series_clear(SchedSeries *series) {
    epoch_free(series->epoch);
    sched_snapshot_clear(&series->last);
    *series = (SchedSeries){0};
}

/* Run time is 64 bits wide and outlasts hotplug, so within a boot it only grows. */
static bool most_run_times_fell(const SchedSnapshot *before, const SchedSnapshot *after) {
    size_t n_common = 0;
    size_t n_fell = 0;
    for (size_t i = 0; i < after->n_cpus; i++) {
        const CpuSample *earlier = sched_snapshot_find_cpu(before, after->cpus[i].cpu);
        n_common += earlier != NULL;
        n_fell += earlier && after->cpus[i].values[SCHED_RQ_CPU_TIME] < earlier->values[SCHED_RQ_CPU_TIME];
    }
    return n_fell * 2 > n_common;
}

static int add_interval(SchedSeries *series, const SchedSnapshot *after, Error *error) {
    const SchedSnapshot *before = &series->last;
    SchedInterval interval = {.before = before, .after = after};
    if (before->version != after->version || before->layout != after->layout)
        return error_set(
            error, EBADMSG,
            "this dump (version %u) and the one before (version %u) are from different kernels; give each kernel a file of its own",
            after->version, before->version);
    if (!sched_jiffies_between(before, after, &interval.jiffies))
        return error_set(error, EBADMSG,
                         "timestamp %" PRIu64 " is earlier than the one before, %" PRIu64
                         ": the dumps are in the wrong order, or from different boots",
                         after->jiffies, before->jiffies);
    if (most_run_times_fell(before, after))
        return error_set(error, EBADMSG,
                         "this dump has less run time than the one before: they are from different boots or hosts");
    if (interval.jiffies > SERIES_JIFFIES_LIMIT - series->jiffies)
        return error_set(error, ERANGE, "timestamp %" PRIu64 " takes the dumps past the limit of %" PRIu64 " jiffies",
                         after->jiffies, SERIES_JIFFIES_LIMIT);

    series->jiffies += interval.jiffies;
    interval.ns = MAX(interval.jiffies * NOMINAL_JIFFY_NS, 1);
    return sched_interval_add(&interval, series->epoch) < 0 ? error_no_memory(error) : 0;
}

int sched_series_add(SchedSeries *series, SchedSnapshot *snapshot, Error *error) {
    if (!series->epoch)
        series->epoch = epoch_new();
    if (!series->epoch)
        return error_no_memory(error);
    int r = series->n_snapshots > 0 ? add_interval(series, snapshot, error) : 0;
    if (r < 0)
        return r;
    series->n_snapshots++;
    sched_snapshot_swap(&series->last, snapshot);
    sched_snapshot_reset(snapshot);
    return 0;
}

int sched_series_finish(SchedSeries *series, Epoch **ret, Error *error) {
    if (series->n_snapshots == 0)
        return error_set(error, ENODATA, "it holds no scheduler statistics");
    Epoch *epoch = series->epoch;
    bool since_boot = series->n_snapshots == 1;
    if (since_boot && sched_since_boot_add(&series->last, NOMINAL_JIFFY_NS, epoch) < 0)
        return error_no_memory(error);

    uint64_t ns = epoch->tables[SECTION_SCHED_CPUS].covered_ns;
    epoch->header = (EpochHeader){.first = 1, .last = 1, .n_epochs = 1, .span.end_ns = (int64_t)ns, .covered_ns = ns};
    if (facts_add(epoch, FACT_UNTIMED, since_boot ? UNTIMED_SINCE_BOOT : UNTIMED_JIFFIES) < 0 ||
        facts_add(epoch, FACT_SCHEDSTAT_VERSION, word_format("%u", series->last.version).text) < 0)
        return error_no_memory(error);
    *ret = TAKE_PTR(series->epoch);
    return 0;
}
