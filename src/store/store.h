/*
 * The daemon's history: a ring in memory, coarser tiers and the database. One thread feeds it and is never kept
 * waiting for the disk or for a reader; any thread may read it.
 *
 * Epochs are ordered by history time, which runs with CLOCK_BOOTTIME and goes on across restarts. Only the length of
 * the gap at a boot is taken from the wall clock. A suspend has been tested with simulated clocks only.
 */
#pragma once

#include "base/json.h"
#include "store/disk/history-file.h"
#include "store/history.h"
#include "store/store-settings.h"

typedef struct Store Store;

/*
 * Opens or creates the history in the working directory, whose parents may be closed to this process; `shown_path`
 * is what messages call it, or NULL to keep history in memory only. A damaged, newer or unwritable database does not
 * fail this: store_status() tells. Marks the start by its kind. The caller makes sure that it is the only daemon.
 */
MUST_CHECK int store_open(const char *shown_path, const char *boot_id, const Settings *settings, Store **ret,
                          Error *error);

void store_set_folder_maker(Store *store, FolderMaker maker);

/* Writes out everything, and fails if some of it will be lost. Only store_close() may follow. */
int store_stop(Store *store, Error *error);

/* Stops the store if that is still to do. */
Store *store_close(Store *store);

void store_reconfigure(Store *store, const Settings *settings);

/* Waits until all that was appended has been rolled up and, if the disk allows, written. Not for the sampler. */
void store_flush(Store *store);

/* The same from any other thread, but it fails, with the cause, if the disk refuses or hangs. */
MUST_CHECK int store_sync(Store *store, Error *error);

/* The history time of a reading of CLOCK_BOOTTIME. */
int64_t store_time(const Store *store, int64_t boottime_ns);

uint64_t store_next_epoch_number(const Store *store);

/* 0 while there is none. After a crash the next number is further on, because numbers are never used twice. */
uint64_t store_newest_epoch_number(Store *store);

/* For how long a write has been under way, or 0. A read from the disk would wait for it. Any thread may call. */
int64_t store_time_writing_ns(Store *store);

/* Keeps a copy of the next epoch, after epoch_bound(); readers see it from now on. A failure leaves a gap. */
MUST_CHECK int store_append(Store *store, const Epoch *epoch, Error *error);

/* Names the end of the newest epoch. The name is raw bytes; past MARK_NAME_LIMIT, a user's fails and others are cut. */
MUST_CHECK int store_mark(Store *store, MarkKind kind, const char *name, Error *error);

/* One more than the highest id that this history has held. */
uint64_t store_next_incident_id(Store *store);

/* Adds a record of an incident and keeps its span at full resolution. The store gives it its sequence number. */
MUST_CHECK int store_save_incident(Store *store, const IncidentRecord *record, Error *error);

/* Adds the store's members to the open object of a status reply. */
void store_status(Store *store, JsonWriter *status);

/* It belongs to the store. */
History *store_history(Store *store);
