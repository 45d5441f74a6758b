#include "alert/replay.h"

#include "alert/engine.h"

#define N_EPOCHS_OF_LEAD_IN 300

static int observe(Epoch **epoch, void *engine, Error *error) {
    return alert_engine_observe(engine, *epoch, error);
}

int alerts_replay(History *history, const EpochHeader *bounds, const Rules *rules, Incidents *incidents, Error *error) {
    int64_t interval_ns = (int64_t)(bounds->covered_ns / MAX(bounds->n_epochs, (uint64_t)1));
    CLEANUP(alert_engine_freep) AlertEngine *engine = NULL;
    int r = alert_engine_new(rules, interval_ns, (IncidentSink){incidents_note, incidents, 1}, &engine, error);
    if (r < 0)
        return r;
    ReadRequest request = {
        .first_epoch = bounds->first > N_EPOCHS_OF_LEAD_IN ? bounds->first - N_EPOCHS_OF_LEAD_IN : 1,
        .last_epoch = bounds->last,
        .sections = alert_engine_read_evidence_from(engine, history),
        .step_ns = STEP_FINEST,
    };
    return history->read(history, &request, observe, engine, error);
}
