/* Runs rules over stored epochs, to see what they would have raised. */
#pragma once

#include "alert/incident.h"
#include "alert/rule.h"

/* Adds the incidents to the list. Baselines are learnt from up to 300 epochs before those of `bounds`. */
MUST_CHECK int alerts_replay(History *history, const EpochHeader *bounds, const Rules *rules, Incidents *incidents,
                             Error *error);
