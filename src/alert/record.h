/*
 * Writes an incident's two records, firing and resolved. The first holds the thresholds that were broken, from which a
 * restarted daemon takes the incident up again. Baselines are not stored.
 */
#pragma once

#include "alert/evidence.h"
#include "alert/incident.h"
#include "alert/subjects.h"

/* An incident so far. A zeroed Course is none. */
typedef struct Course {
    uint64_t id;
    EpochHeader broken; /* from the first epoch that broke the rule to the latest */
    char host[256];
    /* Its firing record, if an earlier run of the daemon made that. */
    json_object *resumed;
} Course;

void course_clear(Course *course);

typedef struct RecordFacts {
    const Rule *rule;
    const Course *course;
    const Subjects *subjects;
    const Evidence *evidence;
    const char *reason; /* why it is resolved, or NULL while it fires */
    const EpochHeader *now;
} RecordFacts;

MUST_CHECK int record_report(const RecordFacts *facts, IncidentVisitor report, void *context, Error *error);

/* Restores the course, and the bars of the subjects that broke the rule. Returns 0 or -ENOMEM. */
MUST_CHECK int record_resume(const IncidentEntry *entry, Course *course, Subjects *subjects);
