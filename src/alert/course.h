/* An incident so far: it fires, resolves after a calm, and for a while fires again if its cause returns. */
#pragma once

#include "alert/evidence.h"
#include "alert/incident.h"
#include "alert/parties.h"
#include "alert/rule.h"

/* Of one rule. Further trouble joins the latest. */
#define COURSE_LIMIT 16
#define N_EPOCHS_TO_RESOLVE 5
/* For how many times the rule's calm a resolved incident can fire again. */
#define RECURRENCE_FACTOR 20

/* A zeroed Course is none. */
typedef struct Course {
    uint64_t began_step; /* 0 for none */
    uint64_t id;         /* 0 until it has been reported */
    bool is_firing;
    EpochHeader broken; /* from the first epoch that broke the rule to the latest */
    char host[256];
    /* Its firing record, if an earlier run of the daemon made that. */
    json_object *resumed;
    Parties parties;
    Evidence evidence;

    uint64_t heated_step;    /* the last in which one of its subjects was not calm */
    EpochHeader calm;        /* since then */
    int64_t longest_calm_ns; /* that did not last */
} Course;

void course_clear(Course *course);

/* Whether it has been calm for long enough to resolve. Trouble that has come back before must stay away for longer. */
bool course_has_calmed(const Course *course, const Rule *rule);

/* Whether trouble would be a new incident by now. */
bool course_is_past(const Course *course, const Rule *rule);
