/* The running collectors: keeps each one's failure to itself, and remembers its cause. */
#pragma once

#include "collect/collector.h"

#define SOURCE_LIMIT 8

typedef struct Source {
    const Collector *collector;
    void *state;
    bool running;
    int result; /* of the start, or of the last sample */
    Error cause;
    uint64_t n_failed_samples;
    unsigned n_samples_to_discard;
} Source;

/* A zeroed Sources is empty. */
typedef struct Sources {
    Source all[SOURCE_LIMIT];
    size_t n;
} Sources;

/* Starts the collectors that are not running, and tells the others that the settings are new. */
void sources_configure(Sources *sources, const Collector *const *collectors, CollectContext *context);

void sources_sample(Sources *sources, Epoch *epoch);
void *sources_state(const Sources *sources, const Collector *collector);

/* Adds the array "sources". */
void sources_status(const Sources *sources, JsonWriter *status);

void sources_stop(Sources *sources);
