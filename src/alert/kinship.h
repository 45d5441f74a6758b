/* Whether a cgroup's waiting in one epoch is part of an incident, by whom it waited behind. */
#pragma once

#include "alert/parties.h"
#include "alert/readings.h"

/* An epoch's blame, by victim. A zeroed Kinship is empty. */
typedef struct Kinship {
    const Frame *frame;
    const Rule *rule;
    const Excuses *excuses;
    struct Edge *edges; /* in the tree's order of their victims */
    size_t n_edges;
    Names culprits;
    uint64_t *sums; /* scratch: two for each of them, all 0 between calls */
} Kinship;

/* It has no edges for a metric that blame does not explain. Returns 0 or -ENOMEM; clear it either way. */
MUST_CHECK int kinship_make(Kinship *kinship, const Frame *frame, const Rule *rule, const Excuses *excuses);
void kinship_clear(Kinship *kinship);

#define MAIN_CULPRIT_LIMIT 3

/* Whom a cgroup waited behind, with its descendants unless the rule is of own tasks. */
typedef struct Grievance {
    const CgroupNode *node; /* NULL for the host */
    const struct Edge *first, *end;
    uint64_t ns; /* 0 if nothing is known */
    /* Those of a third of it or more. */
    const struct Edge *main[MAIN_CULPRIT_LIMIT];
    size_t n_main;
} Grievance;

Grievance kinship_grievance(const Kinship *kinship, const CgroupNode *node);

/*
 * Whether much of its waiting was behind the culprits of these parties. While their incident is open, also whether it
 * is one of those culprits, or waited behind their victims.
 */
bool kinship_holds(const Kinship *kinship, const Grievance *grievance, const Parties *parties, bool is_open);

/* Returns 0 or -ENOMEM. */
MUST_CHECK int kinship_add_culprits(const Kinship *kinship, const Grievance *grievance, Parties *parties);
