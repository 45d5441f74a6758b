/*
 * All the rules over one stream of epochs, the same in the daemon and in `alerts test`. Each epoch's frame is built
 * once, and every rule keeps a baseline for each workload in it. A long epoch counts once, and a gap ends every streak.
 */
#pragma once

#include "alert/watch.h"

#define ENGINE_SECTIONS (FRAME_SECTIONS | EVIDENCE_SECTIONS)

typedef struct AlertEngine AlertEngine;

/* `interval_ns` is the usual length of an epoch. */
MUST_CHECK int alert_engine_new(const Rules *rules, int64_t interval_ns, IncidentSink sink, AlertEngine **ret,
                                Error *error);
AlertEngine *alert_engine_free(AlertEngine *engine);
DEFINE_CLEANUP(AlertEngine *, alert_engine_free);

/* Rules that stay as they were keep their baselines and incidents. The incidents of the others are resolved. */
MUST_CHECK int alert_engine_reconfigure(AlertEngine *engine, const Rules *rules, int64_t interval_ns, Error *error);

/* Takes up an incident that an earlier run left firing, or resolves it if its rule is gone. */
MUST_CHECK int alert_engine_resume(AlertEngine *engine, const IncidentEntry *entry, Error *error);

/* Few epochs are needed as evidence, so it can read those again. Returns the sections that the others then need. */
SectionMask alert_engine_read_evidence_from(AlertEngine *engine, History *history);

/* Epochs of under half the usual length are added up and judged together. */
MUST_CHECK int alert_engine_observe(AlertEngine *engine, const Epoch *epoch, Error *error);

typedef struct AlertCounts {
    size_t n_rules;
    size_t n_armed;
    size_t n_firing;
} AlertCounts;

AlertCounts alert_engine_counts(const AlertEngine *engine);
