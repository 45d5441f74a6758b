/*
 * Gives each record to each hook. A hook gets its records one at a time and in order, so that `resolved` never
 * overtakes `firing`, and one that hangs or fails holds up no other.
 */
#pragma once

#include <limits.h>

#include "perfcmpctl/hooks/hook-process.h"

#define HOOK_LIMIT 64
/* A full queue makes failing hooks give up all but as many records as the daemon keeps. */
#define HOOK_QUEUE_LIMIT 2500
#define HOOK_BACKLOG_LIMIT 2000

typedef struct HookOptions {
    const char *folder; /* NULL for no hooks */
    int64_t timeout_ns;
    int64_t retry_for_ns;
    uint64_t n_retries;
    uint64_t n_jobs;
} HookOptions;

typedef struct Hook {
    char name[NAME_MAX + 1];
    uint64_t done_sequence; /* delivered or given up */
    uint64_t n_attempts;    /* at the next record */
    uint64_t failing_ns;    /* for how long it has been tried without success, by this follower and earlier ones */
    int64_t failed_ns;      /* when it last ended, on CLOCK_MONOTONIC, if that was a failure; else 0 */
    int64_t retry_ns;
    HookProcess process;
} Hook;

/* Records may wait for a day, so they are kept as text, a tenth of their trees. */
typedef struct HookRecord {
    uint64_t sequence;
    uint64_t id;
    const char *state;
    int64_t time_ns;
    char *json;
} HookRecord;

/* A zeroed HookQueue with its options set is ready. */
typedef struct HookQueue {
    HookOptions options;
    Hook hooks[HOOK_LIMIT];
    size_t n_hooks;
    HookRecord records[HOOK_QUEUE_LIMIT];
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

/* There must be room. */
MUST_CHECK int hook_queue_add(HookQueue *queue, const IncidentRecord *record, const Incident *incident, Error *error);

/* Makes an empty queue go on after another record. */
void hook_queue_move(HookQueue *queue, uint64_t sequence);

/* Reaps, ends and starts hooks. Returns when to call again on CLOCK_MONOTONIC, unless SIGCHLD comes first. */
int64_t hook_queue_run(HookQueue *queue);
