/* Runs the alert rules over each new epoch, and records incidents in the store and the journal. */
#pragma once

#include "store/store.h"

typedef struct Alerting Alerting;

MUST_CHECK int alerting_new(Store *store, const Settings *settings, Alerting **ret, Error *error);
Alerting *alerting_free(Alerting *alerting);

/* The old settings are freed after this returns. */
MUST_CHECK int alerting_reconfigure(Alerting *alerting, const Settings *settings, Error *error);

/* Runs on the event loop, after the epoch has gone to the store. */
MUST_CHECK int alerting_observe(Alerting *alerting, const Epoch *epoch, Error *error);

/* Adds its members to the open object of a status reply. */
void alerting_status(Alerting *alerting, JsonWriter *status);
