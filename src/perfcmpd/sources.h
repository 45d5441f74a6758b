/*
 * The running collectors: keeps each one's failure to itself, and remembers its cause. After a failure, a source's next
 * samples may hold what it left behind, so they are thrown away; so is the first of a source that a reload starts.
 */
#pragma once

#include "collect/collector.h"

#define SOURCE_LIMIT 8

typedef struct Source {
    const Collector *collector;
    void *state; /* NULL unless it runs */
    int result;  /* of the start, or of the last sample */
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

/* Adds the array "sources". */
void sources_status(const Sources *sources, JsonWriter *status);

void sources_stop(Sources *sources);
