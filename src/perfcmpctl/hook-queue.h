/*
 * Gives each record to each hook. A hook gets its records one at a time and in order, so that `resolved` never
 * overtakes `firing`, and one that hangs holds up no other.
 */
#pragma once

#include <limits.h>

#include "perfcmpctl/hook-process.h"

#define HOOK_LIMIT 64
#define HOOK_QUEUE_LIMIT 256

typedef struct HookOptions {
    const char *folder; /* NULL for no hooks */
    int64_t timeout_ns;
    uint64_t n_retries;
    uint64_t n_jobs;
} HookOptions;

typedef struct Hook {
    char name[NAME_MAX + 1];
    uint64_t done_sequence; /* delivered or given up */
    unsigned n_attempts;    /* at the next record */
    int64_t retry_ns;
    HookProcess process;
} Hook;

/* A zeroed HookQueue with its options set is ready. */
typedef struct HookQueue {
    HookOptions options;
    Hook hooks[HOOK_LIMIT];
    size_t n_hooks;
    IncidentEntry records[HOOK_QUEUE_LIMIT];
    size_t n_records;
    uint64_t delivered_sequence; /* to all hooks */
    bool progressed;             /* since its owner last cleared this */
    bool stopping;
} HookQueue;

/* Ends the running hooks, whose records stay undelivered, and waits for them. */
void hook_queue_clear(HookQueue *queue);

/* Looks which hooks there are. A new one gets the records that are added from now on. */
MUST_CHECK int hook_queue_scan(HookQueue *queue, Error *error);

/* The sequence number of the newest record that was added or delivered. */
uint64_t hook_queue_newest(const HookQueue *queue);

/* Takes the incident over. There must be room. */
void hook_queue_add(HookQueue *queue, uint64_t sequence, Incident *incident);

/* Makes an empty queue go on after another record. */
void hook_queue_move(HookQueue *queue, uint64_t sequence);

/* Reaps, ends and starts hooks. Returns when to call again on CLOCK_MONOTONIC, unless SIGCHLD comes first. */
int64_t hook_queue_run(HookQueue *queue);
