/* An incident's record: the JSON that is stored, listed and given to hooks. There is one for each change of state. */
#pragma once

#include "base/clock.h"
#include "base/json.h"
#include "store/history.h"

/* What is kept at full resolution: before an incident, and from its beginning on. */
#define INCIDENT_LEAD_UP_NS (2 * NS_PER_MINUTE)
#define INCIDENT_KEPT_NS (10 * NS_PER_MINUTE)

/* All NULL if none is known. */
typedef struct IncidentTask {
    const char *process;
    const char *thread;
    const char *policy;
} IncidentTask;

/* The members that programs here act on. Texts are printable, and belong to the tree. A zeroed Incident is empty. */
typedef struct Incident {
    json_object *tree;
    uint64_t id;
    bool resolved;
    const char *rule;
    const char *summary;
    const char *reason; /* why it was resolved, or NULL */
    uint64_t first_epoch;
    uint64_t last_epoch; /* in which the rule was broken, so far */
    /* Wall clock: of those epochs, and of this record. 0 where a file does not tell. */
    int64_t start_ns;
    int64_t end_ns;
    int64_t time_ns;
    json_object *victims;
    /* The first victim, and whom its main cause names, by a path or a workload's key; or NULL. */
    const char *victim;
    const char *cause;
    const char *culprit;
    /* Their threads that waited most, and held the CPU most. */
    IncidentTask victim_task;
    IncidentTask culprit_task;
} Incident;

/* The text is untrusted, as it may come from a recording. Returns -EBADMSG for one that is no incident. */
MUST_CHECK int incident_parse(const char *json, size_t size, Incident *ret, Error *error);
void incident_clear(Incident *incident);

/* `firing` or `resolved`. */
const char *incident_state(const Incident *incident);

/* Whether it is resolved because the trouble ended. */
bool incident_recovered(const Incident *incident);

/* Whether it went on in any of these epochs. */
bool incident_overlaps(const Incident *incident, const EpochHeader *epochs);

/* A member of the incident's object or of one within it, if it is printable text; else NULL. */
const char *incident_text(json_object *object, const char *key);

/* The newest record of each incident, by ascending id. A zeroed Incidents is empty. */
typedef struct IncidentEntry {
    Incident incident;
    uint64_t sequence;
    Span kept;
} IncidentEntry;

typedef struct Incidents {
    IncidentEntry *items;
    size_t n_items;
    size_t capacity;
    bool only_firing; /* set it beforehand to drop each incident when it is resolved */
} Incidents;

/* An IncidentVisitor whose context is an Incidents. */
MUST_CHECK int incidents_note(const IncidentRecord *record, void *incidents, Error *error);
void incidents_clear(Incidents *incidents);
