/* Epochs of made-up load, a history to hold them, and seeded noise. */
#pragma once

#include "base/clock.h"
#include "model/section-blame.h"
#include "model/section-cgroups.h"
#include "store/history.h"

/* 2026-01-01 00:00:00 UTC, where epoch 1 begins. */
#define STAGED_WALL_NS (INT64_C(1767225600) * NS_PER_SECOND)

/* The sections of the switch hook are measured, and empty. */
Epoch *staged_epoch(uint64_t number, int64_t start_ns, int64_t length_ns);

/* Amounts are shares of the epoch's length. A wait is booked as run delay and as blame; the culprit may be "". */
void stage_run(Epoch *epoch, const char *path, double share);
void stage_wait(Epoch *epoch, const char *path, BlameKind kind, const char *culprit, double share);
/* A wait behind a thread, as SECTION_THREADS has it too. Each thread is named as its process. */
void stage_thread_wait(Epoch *epoch, const char *path, const char *thread, const char *culprit,
                       const char *culprit_thread, double share);
/* Marks that much of its run delay as that of tasks that have asked to give way. */
void stage_background_wait(Epoch *epoch, const char *path, double share);
/* One wait of that length, in the histogram only. */
void stage_longest_wait(Epoch *epoch, const char *path, uint64_t ns);
void stage_name(Epoch *epoch, const char *path, const char *label, const char *workload);
/* In place of stage_name(); the label is the last part of the path. */
void stage_settings(Epoch *epoch, const char *path, const char *workload, uint64_t weight, double limit_cpus);
void stage_starving(Epoch *epoch, const char *path, const char *holder, int64_t ns);
void stage_cpu(Epoch *epoch, uint32_t cpu, double busy, double waiting, double steal);

History *staged_history(void);

/* Adds the next epoch, a second long, for the caller to fill. */
Epoch *staged_history_add(History *history);
/* All of a history's epochs have one length. */
Epoch *staged_history_add_long(History *history, int64_t length_ns);

/* A first-order autoregression with a variance of 1. Start with a seed and a correlation. */
typedef struct Noise {
    uint64_t seed;
    double correlation;
    double last;
    bool started;
} Noise;

double noise_next(Noise *noise);
