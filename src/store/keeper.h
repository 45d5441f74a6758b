/* The thread that does all of a store's slow work, in passes: rolling up, ageing out and writing. */
#pragma once

#include "store/disk.h"
#include "store/packer.h"
#include "store/store-settings.h"

/* The archive's lock guards everything from `limits` on. */
typedef struct Keeper {
    Archive *archive;
    Disk disk; /* without a shown_path, history is in memory only */
    Packer packers[N_TIERS - 1];
    pthread_t thread;
    bool has_thread;

    StoreLimits limits;
    FolderMaker folder_maker;
    DiskReport report;
    int64_t writing_since_ns; /* CLOCK_MONOTONIC, or 0 */
    uint64_t n_shed_epochs;   /* lost for want of memory */
    pthread_cond_t changed;
    int64_t due_ns; /* CLOCK_MONOTONIC of the next pass, or 0 */
    uint64_t n_passes_begun;
    uint64_t n_passes_done;
    bool stopping;
} Keeper;

/* Loads the archive from the working directory, unless `shown_path` is NULL. The keeper borrows both. */
void keeper_open(Keeper *keeper, Archive *archive, const char *shown_path, const StoreLimits *limits);

/* One pass on the calling thread, while the keeper's own is not running. True if everything is on disk. */
bool keeper_pass(Keeper *keeper);

MUST_CHECK int keeper_start(Keeper *keeper, Error *error);
void keeper_stop(Keeper *keeper);
void keeper_clear(Keeper *keeper);

typedef enum Urgency {
    PASS_IN_TIME, /* soon enough that a crash loses under 10 s */
    PASS_AT_ONCE,
} Urgency;

/* These need the archive's lock. */
void keeper_request(Keeper *keeper, Urgency urgency);

/* Unless it is patient, it gives up on a pass that the disk holds up. */
void keeper_wait_for_pass(Keeper *keeper, bool is_patient);

/* Fails, with the cause, if the last pass left something unwritten or the disk is holding up this one. */
MUST_CHECK int keeper_check_writing(const Keeper *keeper, Error *error);
