/* The events that have the same name on every CPU. */
#pragma once

#include "base/macro.h"

/* In place of a perf event type: the switch probe measures it, and the config has a bit for each USAGE value in it. */
#define EVENT_TYPE_PROBE UINT32_MAX

typedef struct GenericEvent {
    const char *name;
    const char *alias; /* or NULL */
    uint32_t type;
    uint64_t config;
    const char *description; /* NULL for a perf event that the probe measures too */
    bool may_be_zero;
    bool is_time; /* counted in nanoseconds and shown in milliseconds */
    bool is_part; /* of another, so `stat` shows it only if asked */
} GenericEvent;

/* The probe's events come first. A NULL name ends the array. */
extern const GenericEvent generic_events[];

bool generic_needs_counter(const GenericEvent *event);

/* These take a name or an alias in lower case, and return NULL if there is no such event. */
const GenericEvent *generic_probe_event(const char *name);
const GenericEvent *generic_perf_event(const char *name);
const GenericEvent *generic_event(const char *name); /* the first of those two */
