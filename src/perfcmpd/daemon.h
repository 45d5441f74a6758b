/* The state of the main process. Methods that run on the event loop get the Daemon, and those on a worker a Reader. */
#pragma once

#include "collect/collector.h"
#include "store/store.h"
#include "wire/varlink-server.h"

typedef struct Sampler Sampler;
typedef struct Alerting Alerting;
typedef struct Metrics Metrics;

/* What the worker threads may use. */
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
    Reader reader;
    /* Both on CLOCK_BOOTTIME. */
    int64_t started_ns;
    int64_t changes_paid_until_ns;
} Daemon;

/* Rations the requests that disturb every CPU. `what` names their kind, in the plural. Returns 0 or -EBUSY. */
MUST_CHECK int daemon_admit_change(Daemon *daemon, const char *what, Error *error);
