/*
 * One rule over the stream of epochs. It has at most one incident at a time, which covers every subject that breaks
 * the rule until all of them have been calm for a while.
 */
#pragma once

#include "alert/incident.h"
#include "alert/rule.h"

#define N_EPOCHS_TO_RESOLVE 5

/* Where records go. A record that was refused is offered again after the next epoch. */
typedef struct IncidentSink {
    IncidentVisitor report;
    void *context;
    uint64_t next_id;
} IncidentSink;

/* An epoch as the rules see it. */
typedef struct Step {
    const Frame *frame;
    uint64_t number;    /* skips one over a gap */
    EpochHeader header; /* whose n_epochs is how many epochs of the usual length it counts for */
} Step;

typedef struct Watch Watch;

/* NULL without memory. */
Watch *watch_new(const Rule *rule);
Watch *watch_free(Watch *watch);

const Rule *watch_rule(const Watch *watch);
bool watch_is_armed(const Watch *watch);
bool watch_is_firing(const Watch *watch);

MUST_CHECK int watch_observe(Watch *watch, const Step *step, IncidentSink *sink, Error *error);

/* Carries on with an incident that an earlier run left firing. */
MUST_CHECK int watch_resume(Watch *watch, const IncidentEntry *entry, Error *error);

/* Resolves the incident, if there is one, for a reason other than recovery. */
MUST_CHECK int watch_abandon(Watch *watch, const char *reason, const EpochHeader *now, IncidentSink *sink,
                             Error *error);
