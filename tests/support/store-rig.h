/*
 * A store in a folder of its own, fed in simulated time, beside a plain list of what it was given. Every value is a
 * function of its epoch's number, so sums can be checked without any of the store's own arithmetic.
 */
#pragma once

#include "store/store.h"

#define RIG_CPUS 2

typedef struct Rig {
    char folder[64];
    int former_folder;
    Settings *settings;
    Store *store;
    History *history;
    unsigned n_cgroups;
    unsigned n_boots;
    bool in_memory;

    EpochHeader *given;
    size_t n_given;
    size_t capacity;
    int64_t time_ns;
    int64_t wall_ns;
} Rig;

/* Enters a new folder and opens a store there. `settings` are the lines of the section [history]. */
void rig_start(Rig *rig, const char *settings);
void rig_clear(Rig *rig);

void rig_close(Rig *rig);
void rig_open(Rig *rig);
void rig_configure(Rig *rig, const char *settings);

/* Appends epochs of one length until so much time has passed, and lets the store keep up. */
void rig_record(Rig *rig, int64_t total_ns, int64_t epoch_ns);

/* The next epoch, noted as given but not yet appended. */
Epoch *rig_next_epoch(Rig *rig, int64_t length_ns);

void rig_skip(Rig *rig, int64_t gap_ns);

/* Returns the time of the mark. */
int64_t rig_mark(Rig *rig, const char *name);

/* Fails unless the sum holds exactly the epochs that were given from its first to its last. */
void rig_check_sum(const Rig *rig, const Epoch *sum, SectionMask sections);

/* Reads and checks. */
EpochHeader rig_read(const Rig *rig, ReadRequest request);

/* Checks every stored epoch at its finest, and returns how many sampled epochs they hold. */
uint64_t rig_check_all(const Rig *rig);

uint64_t rig_status_number(const Rig *rig, const char *key);
bool rig_status_mentions(const Rig *rig, const char *text);

/* Of all the files in the folder. */
uint64_t rig_disk_bytes(void);
