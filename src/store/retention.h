/*
 * What leaves a history, and when. The finer epochs of a sum leave together, so that it can either be split exactly or
 * not at all, and never before it is as safe as they are. Only recorded time counts as age.
 *
 * Under pressure, on disk or in memory, resolution goes first and then the oldest time. The epochs of incidents stay at
 * full resolution for as long as history reaches, the newest first, within a budget of bytes and PINNED_ITEM_LIMIT.
 */
#pragma once

#include "store/cursors.h"
#include "store/store-settings.h"

/* Drops what has aged out, by recorded time, except what readers need and what incidents pin within so many bytes. */
void retention_age(Catalog *catalog, const Cursors *cursors, const StoreLimits *limits, uint64_t pin_budget);

/* Drops the oldest marks of each kind and the oldest incident records beyond their limits, and all but one state. */
void retention_trim_notes(Catalog *catalog, const StoreLimits *limits);

/*
 * Decides which single epochs need not be written: those whose sum is, unless an incident pins them. The newest are
 * held back first, up to so many bytes.
 */
void retention_hold_back(Catalog *catalog, uint64_t bytes);

typedef enum Pressure {
    SHORT_OF_DISK,
    SHORT_OF_MEMORY_FOR_BYTES,
    SHORT_OF_MEMORY_FOR_INDEX,
} Pressure;

/* Drops so many bytes' worth of epochs if it can, the oldest of the fullest tier first, and adds them to *shed. */
void retention_shed(Catalog *catalog, Pressure pressure, uint64_t bytes, Shed *shed);

/*
 * Brings memory down to so many bytes: first by freeing what the disk has too, then by shedding what it has not.
 * Returns how many sampled epochs were lost to every tier.
 */
uint64_t retention_fit_memory(Catalog *catalog, uint64_t bytes);

/* Frees the bytes of saved epochs that the usual queries no longer reach. */
void retention_release_old(Catalog *catalog);
