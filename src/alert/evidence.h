/* Who suffered in an incident and because of whom, gathered while a rule is broken. */
#pragma once

#include "alert/rule.h"

#define EVIDENCE_SUSPECT_LIMIT 256

/* A zeroed Evidence is empty. */
typedef struct Evidence {
    Epoch *sum;
    /* The cgroups that broke the rule, and whether each did so while taking more CPU time than it used to. */
    Names paths;
    bool is_newcomer[EVIDENCE_SUSPECT_LIMIT + 1];
} Evidence;

void evidence_clear(Evidence *evidence);

/* Both stop adding at their limits. They return 0 or -ENOMEM. */
MUST_CHECK int evidence_add_epoch(Evidence *evidence, const Epoch *epoch);
MUST_CHECK int evidence_add_path(Evidence *evidence, const char *path, bool is_newcomer);

/*
 * Adds `summary`, `victims` and what goes with them. `peak` is the worst value of all subjects. While an incident
 * fires, a starving task's wait so far counts as run delay behind the holder of its CPU.
 */
MUST_CHECK int evidence_add_json(const Evidence *evidence, const Rule *rule, double peak, bool firing, JsonWriter *json,
                                 Error *error);
