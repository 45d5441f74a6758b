/*
 * Writes an incident's records, firing and resolved. The former hold the thresholds that were broken, from which a
 * restarted daemon takes the incident up again. Baselines are not stored.
 */
#pragma once

#include "alert/course.h"
#include "alert/subjects.h"

typedef struct RecordFacts {
    const Rule *rule;
    const Course *course;
    const char *reason; /* why it is resolved, or NULL while it fires */
    const EpochHeader *now;
} RecordFacts;

MUST_CHECK int record_report(const RecordFacts *facts, IncidentVisitor report, void *context, Error *error);

/* Restores the course, and the bars of the subjects that broke the rule. Returns 0 or -ENOMEM. */
MUST_CHECK int record_resume(const IncidentEntry *entry, Course *course, Subjects *subjects);
