/* One rule over the stream of epochs, with an incident for each cause that breaks it. */
#pragma once

#include "alert/course.h"
#include "alert/readings.h"

/* Where records go. A record that was refused is offered again after the next epoch. */
typedef struct IncidentSink {
    IncidentVisitor report;
    void *context;
    uint64_t next_id;
} IncidentSink;

typedef struct Watch Watch;

/* NULL without memory. */
Watch *watch_new(const Rule *rule);
Watch *watch_free(Watch *watch);

const Rule *watch_rule(const Watch *watch);
bool watch_is_armed(const Watch *watch);

/* Lists the incidents that are firing, and returns how many. */
size_t watch_list_firing(const Watch *watch, const Course *ret[COURSE_LIMIT]);

/* It raises nothing for what the incidents of graver rules tell of. */
MUST_CHECK int watch_observe(Watch *watch, const Step *step, const Course *const *graver, size_t n_graver,
                             IncidentSink *sink, Error *error);

/* Carries on with an incident that an earlier run left firing. Returns -ENOSPC if it has too many. */
MUST_CHECK int watch_resume(Watch *watch, const IncidentEntry *entry, Error *error);

/* Resolves the incidents, for a reason other than recovery. */
MUST_CHECK int watch_abandon(Watch *watch, const char *reason, const EpochHeader *now, IncidentSink *sink,
                             Error *error);
