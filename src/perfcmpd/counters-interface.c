#include "perfcmpd/counters-interface.h"

#include "base/clock.h"
#include "base/log.h"
#include "collect/counters/counters.h"
#include "perfcmpd/sampler.h"

#define SHORTEST_PAUSE_NS NS_PER_MS

/* Makes a change, if there is one, and replies with the state after it. */
static int answer(VarlinkCall *call, Daemon *daemon, int (*change)(VarlinkCall *, Counters *, Error *), Error *error) {
    Counters *counters = sampler_counters(daemon->sampler);
    if (!counters)
        return error_set(error, ENODEV, "the daemon's counters did not start; `perfcmpctl status` says why");
    int r = change ? change(call, counters, error) : 0;
    if (r < 0)
        return r;

    json_open_object(&call->reply, "state");
    counters_describe(counters, &call->reply);
    json_close(&call->reply);
    return 0;
}

/* What an epoch has counted so far would be lost with the events. */
static void close_epoch_first(Daemon *daemon) {
    Error error;
    const Counters *counters = sampler_counters(daemon->sampler);
    if (counters && counters_use_pmu(counters) && sampler_close_epoch(daemon->sampler, NULL, &error) < 0)
        log_debug("no epoch was closed before the pause: %s", error.message);
}

static int begin_pause(VarlinkCall *call, Counters *counters, Error *error) {
    int64_t duration_ns = 0;
    if (json_object_object_get(call->parameters, "duration_ns") &&
        (!json_member_i64(call->parameters, "duration_ns", &duration_ns) || duration_ns < SHORTEST_PAUSE_NS))
        return varlink_invalid(call, "duration_ns");
    return counters_pause(counters, duration_ns, error);
}

static int end_pause(VarlinkCall *call, Counters *counters, Error *error) {
    (void)call, (void)error;
    counters_resume(counters);
    return 0;
}

static void release_pause(void *daemon) {
    counters_release(sampler_counters(((Daemon *)daemon)->sampler));
}

/* A connection holds at most one. */
static int hold_pause(VarlinkCall *call, Counters *counters, Error *error) {
    (void)error;
    if (!*call->on_disconnect)
        counters_hold(counters);
    *call->on_disconnect = release_pause;
    return 0;
}

static int method_get_state(VarlinkCall *call, void *daemon, Error *error) {
    return answer(call, daemon, NULL, error);
}

static int method_pause(VarlinkCall *call, void *daemon, Error *error) {
    int r = daemon_admit_change(daemon, "pauses", error);
    if (r >= 0)
        close_epoch_first(daemon);
    return r < 0 ? r : answer(call, daemon, begin_pause, error);
}

static int method_resume(VarlinkCall *call, void *daemon, Error *error) {
    return answer(call, daemon, end_pause, error);
}

static int method_hold(VarlinkCall *call, void *daemon, Error *error) {
    int r = daemon_admit_change(daemon, "pauses", error);
    if (r >= 0)
        close_epoch_first(daemon);
    return r < 0 ? r : answer(call, daemon, hold_pause, error);
}

static const VarlinkMethod methods[] = {
    {"GetState", method_get_state},
    {"Pause", method_pause},
    {"Resume", method_resume},
    {"Hold", method_hold},
};

const VarlinkInterface counters_interface = {"io.perfcmp.Counters", methods, N_ELEMENTS(methods)};
