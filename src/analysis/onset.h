/* When the waiting in a window began, which may be long before the window did. */
#pragma once

#include "model/cgroup-set.h"
#include "window/window.h"

typedef struct Moment {
    uint64_t epoch;
    int64_t wall_ns; /* 0 where a file does not tell */
} Moment;

/* A zeroed Onset is one that was not found. */
typedef struct Onset {
    bool found;
    Moment began;
    bool over; /* before the window ended */
    Moment ended;
    /* Run delay in nanoseconds a second, before and during. */
    double calm_rate;
    double surge_rate;
    bool with_replicas; /* the rates are those of the whole workload */
    Span calm;
    Span surge;
    /* The last mark made shortly before it began, or NULL. */
    char *mark;
    int64_t mark_lead_ns;
} Onset;

/* Looks back up to 256 times the window's length, but not beyond `earliest_ns`. */
MUST_CHECK int onset_find(const Window *window, CgroupSet cgroups, int64_t earliest_ns, Onset *ret, Error *error);
void onset_clear(Onset *onset);
