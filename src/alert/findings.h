/* Who suffered in an incident and because of whom, as its record tells it. */
#pragma once

#include "alert/evidence.h"
#include "alert/rule.h"
#include "base/json.h"

/* What the evidence comes to, up to an epoch. A zeroed Findings is empty. */
typedef struct Findings {
    const Evidence *evidence;
    const Rule *rule;
    Epoch *sum;
    Frame frame;
} Findings;

/* Clear them after a failure too. */
MUST_CHECK int findings_make(Findings *findings, const Evidence *evidence, const Rule *rule, uint64_t last_epoch,
                             Error *error);
void findings_clear(Findings *findings);

/*
 * Adds `summary`, the remedy, at most `limit` `victims`, and what goes with them. `peak` is the worst value of all
 * subjects. While an incident fires, a starving task's wait so far counts as run delay, if need be behind whoever has
 * its CPU.
 */
MUST_CHECK int findings_add_json(const Findings *findings, double peak, bool firing, size_t limit, JsonWriter *json,
                                 Error *error);
