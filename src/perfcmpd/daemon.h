/*
 * The main process, which has no privileges. Its event loop samples, and moves bytes to and from clients without
 * blocking. Two threads answer queries, and the store's writes history. The watchdog is fed only while epochs reach the
 * store. Methods that run on the event loop get the Daemon, and those on a worker a Reader.
 */
#pragma once

#include "collect/collector.h"
#include "perfcmpd/state-dir.h"
#include "store/store.h"
#include "wire/varlink-server.h"

#define N_QUERY_THREADS 2

typedef struct Sampler Sampler;
typedef struct Alerting Alerting;
typedef struct Metrics Metrics;

/* What one worker thread has. */
typedef struct Reader {
    Store *store;
    History *history;
    Metrics *metrics;
} Reader;

typedef struct Daemon {
    sd_event *event;
    Opener *opener;
    Settings *settings;
    Store *store;
    Sampler *sampler;
    Alerting *alerting;
    VarlinkServer *server;
    Metrics *metrics;
    Reader readers[N_QUERY_THREADS];
    /* Both on CLOCK_BOOTTIME. */
    int64_t started_ns;
    int64_t changes_paid_until_ns;
} Daemon;

/* Rations the requests that disturb every CPU. `what` names their kind, in the plural. Returns 0 or -EBUSY. */
MUST_CHECK int daemon_admit_change(Daemon *daemon, const char *what, Error *error);

/*
 * The unprivileged life of the daemon, from opening the store until a signal ends it. The Daemon comes with its
 * settings and its opener. History is in memory only if `state` has no directory. A stop that loses history fails.
 */
MUST_CHECK int daemon_run(Daemon *daemon, int listener, StateDir *state, Error *error);

/* Blocks the signals that the event loop handles; call it before any thread or child exists. */
void daemon_block_signals(void);
