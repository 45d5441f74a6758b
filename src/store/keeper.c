#include "store/keeper.h"

#include <malloc.h>
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "store/disk-writer.h"
#include "store/retention.h"
#include "store/rollup.h"

/* With the epoch that was open and the time to write, a crash then costs about 7 s. */
#define WRITE_DELAY_NS (5500 * NS_PER_MS)

/* From then on, a crash would cost more than is promised. */
#define STALL_NS (10 * NS_PER_SECOND)

void keeper_open(Keeper *keeper, Archive *archive, const char *shown_path, const StoreLimits *limits) {
    *keeper = (Keeper){
        .archive = archive,
        .disk = {.archive = archive, .shown_path = shown_path, .budget = limits->disk_bytes},
        .limits = *limits,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    for (unsigned tier = 1; tier < N_TIERS; tier++)
        keeper->packers[tier - 1].tier = tier;
    if (shown_path)
        disk_open(&keeper->disk);
    keeper->report = keeper->disk.report;
}

void keeper_clear(Keeper *keeper) {
    for (size_t i = 0; i < N_ELEMENTS(keeper->packers); i++)
        packer_clear(&keeper->packers[i]);
}

/* The bytes that each stored epoch can have if all tiers are to last as long as they should. */
static uint64_t share_of_an_epoch(const StoreLimits *limits, uint64_t space) {
    uint64_t n_epochs = 0;
    for (unsigned tier = 0; tier < N_TIERS; tier++)
        n_epochs += (uint64_t)(limits->keep_ns[tier] / tier_step_ns(tier)) + 1;
    return space / n_epochs;
}

/* Every tier stops at the same epoch: one that arrived meanwhile would close a coarse sum before its last part. */
static void roll_up(Keeper *keeper, uint64_t last_epoch, uint64_t detail_limit) {
    static LogLimit log_limit;
    Error error;
    for (size_t i = 0; i < N_ELEMENTS(keeper->packers); i++)
        if (rollup_tier(keeper->archive, &keeper->packers[i], last_epoch, detail_limit, &error) < 0) {
            if (log_limit_allows(&log_limit))
                log_warning("cannot sum up history just now: %s", error.message);
            return;
        }
}

bool keeper_pass(Keeper *keeper) {
    Archive *archive = keeper->archive;
    pthread_mutex_lock(&archive->lock);
    StoreLimits limits = keeper->limits;
    keeper->disk.folder_maker = keeper->folder_maker;
    uint64_t last_epoch = catalog_last_epoch(&archive->catalog);
    pthread_mutex_unlock(&archive->lock);

    keeper->disk.budget = limits.disk_bytes;
    uint64_t space = keeper->disk.may_open ? disk_shares(limits.disk_bytes).file : limits.memory_bytes / 4 * 3;
    roll_up(keeper, last_epoch, share_of_an_epoch(&limits, space));

    pthread_mutex_lock(&archive->lock);
    retention_age(&archive->catalog, &archive->bookmarks, &limits, space / 8);
    keeper->writing_since_ns = clock_now_ns(CLOCK_MONOTONIC);
    pthread_mutex_unlock(&archive->lock);

    bool written = disk_write(&keeper->disk);

    LOCK_SCOPE(&archive->lock);
    keeper->writing_since_ns = 0;
    retention_release_old(&archive->catalog);
    /* The rest is for what arrives before the next pass. */
    keeper->n_shed_epochs += retention_fit_memory(&archive->catalog, limits.memory_bytes / 4 * 3);
    keeper->report = keeper->disk.report;
    return written;
}

static void wait_for_change(Keeper *keeper, int64_t until_ns) {
    struct timespec until = {until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND};
    pthread_cond_clockwait(&keeper->changed, &keeper->archive->lock, CLOCK_MONOTONIC, &until);
}

/* Returns false when it is time to stop. */
static bool wait_until_due(Keeper *keeper) {
    pthread_mutex_t *lock = &keeper->archive->lock;
    LOCK_SCOPE(lock);
    keeper->n_passes_done = keeper->n_passes_begun;
    pthread_cond_broadcast(&keeper->changed);
    while (!keeper->stopping && (!keeper->due_ns || clock_now_ns(CLOCK_MONOTONIC) < keeper->due_ns)) {
        if (keeper->due_ns)
            wait_for_change(keeper, keeper->due_ns);
        else
            pthread_cond_wait(&keeper->changed, lock); // NOLINT(bugprone-spuriously-wake-up-functions,cert-con*)
    }
    keeper->due_ns = 0;
    keeper->n_passes_begun++;
    return !keeper->stopping;
}

static void *keep(void *context) {
    Keeper *keeper = context;
    while (wait_until_due(keeper)) {
        if (!keeper_pass(keeper) && keeper->disk.may_open) {
            LOCK_SCOPE(&keeper->archive->lock);
            keeper_request(keeper, PASS_IN_TIME);
        }
        malloc_trim(0);
    }
    return NULL;
}

int keeper_start(Keeper *keeper, Error *error) {
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    int r = pthread_create(&keeper->thread, NULL, keep, keeper);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    if (r != 0)
        return error_system(error, r, "cannot start the thread that keeps history");
    keeper->has_thread = true;
    pthread_setname_np(keeper->thread, "perfcmpd-store");
    return 0;
}

void keeper_stop(Keeper *keeper) {
    if (!keeper->has_thread)
        return;
    pthread_mutex_lock(&keeper->archive->lock);
    keeper->stopping = true;
    pthread_cond_broadcast(&keeper->changed);
    pthread_mutex_unlock(&keeper->archive->lock);
    pthread_join(keeper->thread, NULL);
    keeper->has_thread = false;
}

void keeper_request(Keeper *keeper, Urgency urgency) {
    int64_t due_ns = clock_now_ns(CLOCK_MONOTONIC) + (urgency == PASS_AT_ONCE ? 0 : WRITE_DELAY_NS);
    if (keeper->due_ns && keeper->due_ns <= due_ns)
        return;
    keeper->due_ns = due_ns;
    pthread_cond_broadcast(&keeper->changed);
}

static int64_t time_writing_ns(const Keeper *keeper) {
    return keeper->writing_since_ns ? clock_now_ns(CLOCK_MONOTONIC) - keeper->writing_since_ns : 0;
}

int keeper_check_writing(const Keeper *keeper, Error *error) {
    const DiskReport *report = &keeper->report;
    int64_t waited_ns = time_writing_ns(keeper);
    if (waited_ns >= STALL_NS)
        return error_set(error, ETIMEDOUT, "a write to %s/%s has been waiting for the disk for %s",
                         keeper->disk.shown_path, report->file, duration_format(waited_ns).text);
    return *report->write_failure ? error_set(error, EIO, "%s", report->write_failure) : 0;
}

void keeper_wait_for_pass(Keeper *keeper, bool is_patient) {
    uint64_t wanted = keeper->n_passes_begun + 1;
    keeper_request(keeper, PASS_AT_ONCE);
    while (keeper->n_passes_done < wanted && (is_patient || time_writing_ns(keeper) < STALL_NS))
        wait_for_change(keeper, clock_now_ns(CLOCK_MONOTONIC) + NS_PER_SECOND);
}
