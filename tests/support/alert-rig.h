/* The alert engine, fed with made-up epochs, and the records that it makes. */
#pragma once

#include "alert/engine.h"
#include "tests/support/staged-load.h"

#define RECORD_LIMIT 40
/* Of a second each, under the default settings. */
#define N_CALM_EPOCHS 15

typedef struct AlertRig {
    AlertEngine *engine;
    uint64_t n_epochs;
    int64_t now_ns;
    Incident records[RECORD_LIMIT];
    uint64_t reported_in[RECORD_LIMIT];
    size_t n_records;
    Incidents stored;
} AlertRig;

#define RIG(config)                              \
    CLEANUP(alert_rig_clear) AlertRig rig = {0}; \
    start_engine(&rig, config)

void alert_rig_clear(AlertRig *rig);

int parse_rules(const char *text, Rules *ret, Error *error);

/* Also restarts it, as the daemon would. */
void start_engine(AlertRig *rig, const char *config);

/* The next epoch, to be filled and given to observe(), which frees it. */
Epoch *begin(AlertRig *rig, int64_t length_ns);
void observe(AlertRig *rig, Epoch *epoch);

uint64_t number_of(json_object *object, const char *key);
