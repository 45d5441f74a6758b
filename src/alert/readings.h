/* What a rule reads from one epoch. */
#pragma once

#include "alert/excuses.h"
#include "store/history.h"

/* An epoch as the rules see it. */
typedef struct Step {
    const Frame *frame;
    uint64_t number;    /* skips one over a gap */
    EpochHeader header; /* whose n_epochs is how many epochs of the usual length it counts for */
    /* Where the frame's epoch lacks the evidence: its history, and a place for what is read from that. */
    History *history;
    Epoch **evidence;
} Step;

/* Where a subject that is not calm belongs. A cgroup takes the highest among its descendants'. */
typedef enum Placing {
    PLACING_NONE,
    PLACING_OPEN,     /* not decided yet, or with no incident until it has lasted */
    PLACING_SILENCED, /* with the incident of a graver rule */
    PLACING_PLACED,
} Placing;

typedef struct Reading {
    Name subject;
    const CgroupNode *node; /* NULL for the host */
    double value;
    double lesson; /* what the baseline is to learn */
    double cpu_time;

    /* Only a subject's worst reading has these. */
    Placing placing;
    struct Course *course; /* if it is placed */
} Reading;

/* A zeroed Readings is empty. The host's comes first, and parents before their children. */
typedef struct Readings {
    Reading *items;
    size_t n_items;
    size_t capacity;
    Excuses *excuses; /* NULL unless the rule has any */
} Readings;

void readings_clear(Readings *readings);

/* Replaces them, and adds their subjects. Returns 0 or -ENOMEM. */
MUST_CHECK int readings_take(Readings *readings, const Rule *rule, const Step *step, Subjects *subjects);

/* With no node, the host's. */
Amount rule_amount(const Rule *rule, const Frame *frame, const CgroupNode *node);
