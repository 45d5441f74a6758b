/* Who suffered in an incident and because of whom, gathered while a rule is broken. */
#pragma once

#include "alert/rule.h"
#include "base/json.h"

/* A zeroed Evidence is empty. */
typedef struct Evidence {
    Epoch *sum;
    Names paths; /* of the cgroups that broke the rule */
    /* Those that took more CPU time than they used to: their own waiting is of their own making. */
    Names newcomers;
} Evidence;

void evidence_clear(Evidence *evidence);

/* These stop adding at their limits. They return 0 or -ENOMEM. */
MUST_CHECK int evidence_add_epoch(Evidence *evidence, const Epoch *epoch);
MUST_CHECK int evidence_add_path(Evidence *evidence, const char *path);
MUST_CHECK int evidence_add_newcomer(Evidence *evidence, const char *path);

/*
 * Adds `summary`, at most `limit` `victims`, and what goes with them. `peak` is the worst value of all subjects.
 * While an incident fires, a starving task's wait so far counts as run delay behind whoever has its CPU.
 */
MUST_CHECK int evidence_add_json(const Evidence *evidence, const Rule *rule, double peak, bool firing, size_t limit,
                                 JsonWriter *json, Error *error);
