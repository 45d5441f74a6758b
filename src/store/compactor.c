#include "store/compactor.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/quantity.h"
#include "base/thread.h"
#include "store/disk/disk-shares.h"
#include "store/retention.h"
#include "store/rollup.h"

/* It leaves a second for the write. */
#define LOSS_LIMIT_NS (9 * NS_PER_SECOND)

/* For what no epoch hurries: a little later than the pass for the next sum would be. */
#define WRITE_DELAY_NS (8300 * NS_PER_MS)

/* From then on, a crash would cost more than is promised. */
#define STALL_NS (10 * NS_PER_SECOND)

/* The bytes that each stored epoch can have if all tiers are to last as long as they should. */
static uint64_t share_of_an_epoch(const StoreLimits *limits, uint64_t space) {
    uint64_t n_epochs = 0;
    for (unsigned tier = 0; tier < N_KEPT_TIERS; tier++)
        n_epochs += (uint64_t)(limits->keep_ns[tier] / tier_step_ns(tier)) + 1;
    return space / n_epochs;
}

/* Every tier stops at the same epoch: one that arrived meanwhile would close a coarse sum before its last part. */
static void roll_up(Store *store, uint64_t last_epoch, uint64_t detail_limit) {
    static LogLimit log_limit;
    Error error;
    for (unsigned tier = 1; tier < N_TIERS; tier++)
        if (rollup_tier(&store->archive, &store->packers[tier], last_epoch, detail_limit, &error) < 0) {
            if (log_limit_allows(&log_limit))
                log_warning("cannot sum up history just now: %s", error.message);
            return;
        }
}

static bool run_pass(Store *store) {
    Archive *archive = &store->archive;
    pthread_mutex_lock(&archive->lock);
    bool writes_all = store->writes_all;
    store->writes_all = false;
    StoreLimits limits = store->limits;
    store->disk.folder_maker = store->folder_maker;
    uint64_t last_epoch = catalog_last_epoch(&archive->catalog);
    pthread_mutex_unlock(&archive->lock);

    store->disk.budget = limits.disk_bytes;
    uint64_t space = store->disk.may_open ? disk_shares(limits.disk_bytes).file : limits.memory_bytes / 4 * 3;
    roll_up(store, last_epoch, share_of_an_epoch(&limits, space));

    pthread_mutex_lock(&archive->lock);
    retention_age(&archive->catalog, &archive->cursors, &limits, space / 8);
    retention_hold_back(&archive->catalog, writes_all ? 0 : limits.memory_bytes / 8 * 5);
    store->writing_since_ns = clock_now_ns(CLOCK_MONOTONIC);
    pthread_mutex_unlock(&archive->lock);

    bool written = disk_write(&store->disk, !writes_all);

    LOCK_SCOPE(&archive->lock);
    store->writing_since_ns = 0;
    retention_release_old(&archive->catalog);
    /* The rest is for what arrives before the next pass. */
    store->n_shed_epochs += retention_fit_memory(&archive->catalog, limits.memory_bytes / 4 * 3);
    store->report = store->disk.report;
    return written;
}

bool compactor_pass(Store *store) {
    pthread_mutex_lock(&store->archive.lock);
    store->writes_all = true;
    pthread_mutex_unlock(&store->archive.lock);
    return run_pass(store);
}

Urgency compactor_urgency_of(const EpochHeader *epoch) {
    int64_t left_ns = rollup_time_left_ns(epoch), length_ns = span_length(epoch->span);
    int64_t limit_ns = LOSS_LIMIT_NS + length_ns / 20;
    return left_ns == 0 || (left_ns <= limit_ns && left_ns + length_ns > limit_ns) ? PASS_AT_ONCE : PASS_IN_TIME;
}

static void wait_for_change(Store *store, int64_t until_ns) {
    struct timespec until = {until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND};
    pthread_cond_clockwait(&store->changed, &store->archive.lock, CLOCK_MONOTONIC, &until);
}

/* Returns false when it is time to stop. */
static bool wait_until_due(Store *store) {
    pthread_mutex_t *lock = &store->archive.lock;
    LOCK_SCOPE(lock);
    store->n_passes_done = store->n_passes_begun;
    pthread_cond_broadcast(&store->changed);
    while (!store->stopping && (!store->due_ns || clock_now_ns(CLOCK_MONOTONIC) < store->due_ns)) {
        if (store->due_ns)
            wait_for_change(store, store->due_ns);
        else
            pthread_cond_wait(&store->changed, lock); // NOLINT(bugprone-spuriously-wake-up-functions,cert-con*)
    }
    store->due_ns = 0;
    store->n_passes_begun++;
    return !store->stopping;
}

static void *run_passes(void *context) {
    Store *store = context;
    while (wait_until_due(store)) {
        if (!run_pass(store) && store->disk.may_open) {
            LOCK_SCOPE(&store->archive.lock);
            compactor_request(store, PASS_IN_TIME);
        }
        malloc_trim(0);
    }
    return NULL;
}

int compactor_start(Store *store, Error *error) {
    int r = thread_start(&store->thread, run_passes, store);
    if (r != 0)
        return error_system(error, r, "cannot start the thread that keeps history");
    store->has_thread = true;
    pthread_setname_np(store->thread, "perfcmpd-store");
    return 0;
}

void compactor_stop(Store *store) {
    pthread_mutex_lock(&store->archive.lock);
    store->stopping = true;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->archive.lock);
    pthread_join(store->thread, NULL);
    store->has_thread = false;
}

void compactor_request(Store *store, Urgency urgency) {
    int64_t due_ns = clock_now_ns(CLOCK_MONOTONIC) + (urgency == PASS_IN_TIME ? WRITE_DELAY_NS : 0);
    store->writes_all |= urgency == PASS_FOR_ALL;
    if (store->due_ns && store->due_ns <= due_ns)
        return;
    store->due_ns = due_ns;
    pthread_cond_broadcast(&store->changed);
}

int64_t compactor_time_writing_ns(const Store *store) {
    return store->writing_since_ns ? clock_now_ns(CLOCK_MONOTONIC) - store->writing_since_ns : 0;
}

int compactor_check_writing(const Store *store, Error *error) {
    const DiskReport *report = &store->report;
    int64_t waited_ns = compactor_time_writing_ns(store);
    if (waited_ns >= STALL_NS)
        return error_set(error, ETIMEDOUT, "a write to %s/%s has been waiting for the disk for %s",
                         store->disk.shown_path, report->file, duration_format(waited_ns).text);
    return *report->write_failure ? error_set(error, EIO, "%s", report->write_failure) : 0;
}

void compactor_wait(Store *store, bool is_patient) {
    uint64_t wanted = store->n_passes_begun + 1;
    compactor_request(store, PASS_FOR_ALL);
    while (store->n_passes_done < wanted && (is_patient || compactor_time_writing_ns(store) < STALL_NS))
        wait_for_change(store, clock_now_ns(CLOCK_MONOTONIC) + NS_PER_SECOND);
}
