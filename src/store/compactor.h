/*
 * The thread that does all of a store's slow work, in passes: rolling up, ageing out and writing. A crash is to cost
 * under 10 s with few bytes written, so a pass comes when a sum of 10 s is complete, and once 9 s before that for the
 * epochs so far. The other single epochs stay in memory. A pass also comes at once after a user's mark or an incident.
 * If the disk is full or hangs, epochs wait in memory up to memory_limit, and are written when it recovers.
 */
#pragma once

#include "store/disk/disk.h"
#include "store/packer.h"
#include "store/store-settings.h"

typedef struct Store Store;

struct Store {
    Archive archive;
    Packer packers[N_TIERS]; /* the first is the feeding thread's, the others the compactor's */

    /* The feeding thread's. */
    char *boot_id;
    int64_t clock_offset_ns;
    int64_t end_ns;
    uint64_t next_epoch;
    uint64_t next_incident_id;
    uint64_t n_failed_epochs;
    pthread_t thread;
    bool has_thread;

    /* The compactor's. Without a shown_path, history is in memory only. */
    Disk disk;

    /* Under the archive's lock. */
    StoreLimits limits;
    FolderMaker folder_maker;
    DiskReport report;
    int64_t writing_since_ns; /* CLOCK_MONOTONIC, or 0 */
    uint64_t n_shed_epochs;   /* lost for want of memory */
    pthread_cond_t changed;
    int64_t due_ns;  /* CLOCK_MONOTONIC of the next pass, or 0 */
    bool writes_all; /* in the next pass */
    uint64_t n_passes_begun;
    uint64_t n_passes_done;
    bool stopping;
};

/* One PASS_FOR_ALL on the calling thread, while the compactor's own is not running. True if everything is on disk. */
bool compactor_pass(Store *store);

MUST_CHECK int compactor_start(Store *store, Error *error);
void compactor_stop(Store *store);

typedef enum Urgency {
    PASS_IN_TIME, /* soon enough that a crash loses under 10 s */
    PASS_AT_ONCE,
    PASS_FOR_ALL, /* and it holds nothing back, and writes to the database */
} Urgency;

/* What a new epoch calls for. */
Urgency compactor_urgency_of(const EpochHeader *epoch);

/* These need the archive's lock. */
void compactor_request(Store *store, Urgency urgency);

/* Has a PASS_FOR_ALL run. Unless it is patient, it gives up on one that the disk holds up. */
void compactor_wait(Store *store, bool is_patient);

int64_t compactor_time_writing_ns(const Store *store);

/* Fails, with the cause, if the last pass left something unwritten or the disk is holding up this one. */
MUST_CHECK int compactor_check_writing(const Store *store, Error *error);
