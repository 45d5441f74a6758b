#include "perfcmpd/counters-interface.h"

#include "base/clock.h"
#include "collect/counters.h"
#include "perfcmpd/daemon.h"

#define SHORTEST_PAUSE_NS NS_PER_MS

/* Makes a change, if there is one, and replies with the state after it. */
static int answer(VarlinkCall *call, Daemon *daemon, int (*change)(VarlinkCall *, CounterPause *, Error *),
                  Error *error) {
    Counters *counters = daemon_collector(daemon, &counters_collector);
    if (!counters)
        return error_set(error, ENODEV, "the daemon's counters did not start; `perfcmpctl status` says why");
    int r = change ? change(call, counters_pause(counters), error) : 0;
    if (r < 0)
        return r;

    json_open_object(&call->reply, "state");
    counters_describe(counters, &call->reply);
    json_close(&call->reply);
    return 0;
}

static int begin_pause(VarlinkCall *call, CounterPause *pause, Error *error) {
    int64_t duration_ns = 0;
    if (json_object_object_get(call->parameters, "duration_ns") &&
        (!json_member_i64(call->parameters, "duration_ns", &duration_ns) || duration_ns < SHORTEST_PAUSE_NS))
        return varlink_invalid(call, "duration_ns");
    return counter_pause_begin(pause, duration_ns, error);
}

static int end_pause(VarlinkCall *call, CounterPause *pause, Error *error) {
    (void)call, (void)error;
    counter_pause_end(pause);
    return 0;
}

static int hold_pause(VarlinkCall *call, CounterPause *pause, Error *error) {
    return counter_pause_hold(pause, call->connection, error);
}

static int method_get_state(VarlinkCall *call, void *daemon, Error *error) {
    return answer(call, daemon, NULL, error);
}

static int method_pause(VarlinkCall *call, void *daemon, Error *error) {
    int r = daemon_admit_change(daemon, "pauses", error);
    return r < 0 ? r : answer(call, daemon, begin_pause, error);
}

static int method_resume(VarlinkCall *call, void *daemon, Error *error) {
    return answer(call, daemon, end_pause, error);
}

static int method_hold(VarlinkCall *call, void *daemon, Error *error) {
    int r = daemon_admit_change(daemon, "pauses", error);
    return r < 0 ? r : answer(call, daemon, hold_pause, error);
}

static void disconnected(uint64_t connection, void *daemon) {
    Counters *counters = daemon_collector(daemon, &counters_collector);
    if (counters)
        counter_pause_release(counters_pause(counters), connection);
}

static const VarlinkMethod methods[] = {
    {"GetState", method_get_state},
    {"Pause", method_pause},
    {"Resume", method_resume},
    {"Hold", method_hold},
};

const VarlinkInterface counters_interface = {
    .name = "io.perfcmp.Counters",
    .methods = methods,
    .n_methods = N_ELEMENTS(methods),
    .disconnected = disconnected,
};
