/* What the daemon's parts share. Methods that run on the event loop get the Daemon, those on a worker a History. */
#pragma once

#include "collect/collector.h"
#include "store/store.h"

typedef struct Sampler Sampler;
typedef struct Alerting Alerting;

typedef struct Daemon {
    sd_event *event;
    Opener *opener;
    Settings *settings;
    Store *store;
    Sampler *sampler;
    Alerting *alerting;
    int64_t started_ns; /* CLOCK_BOOTTIME */
} Daemon;

/* The state of a collector, or NULL if it is not running. */
void *daemon_collector(Daemon *daemon, const Collector *collector);
