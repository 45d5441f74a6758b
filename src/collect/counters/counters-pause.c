/*
 * Lending out the PMU. Events are switched off at once, which frees their counters. They are also closed, since one
 * that exists still counts as a user of the PMU, against a guest with a mediated PMU for instance. The kernel releases
 * them shortly after, once the BPF map has dropped its references, which takes an RCU grace period. A pause does not
 * wait.
 */
#include "base/clock.h"
#include "collect/counters/counters-state.h"

static void apply_pause(Counters *counters) {
    bool is_paused = counters->has_standing_pause || counters->n_holds > 0;
    if (is_paused == counters->is_paused)
        return;

    counters->is_paused = is_paused;
    log_info("counters: %s", is_paused ? "paused, the PMU is lent out" : "resumed");
    Error error;
    if (counters_follow_pause(counters, &error) < 0) {
        log_warning("counters: %s", error.message);
        counters->is_outdated = true;
    }
    if (counters->sharer.on_pause)
        counters->sharer.on_pause(counters->sharer.context, is_paused);
}

static void set_standing_pause(Counters *counters, bool is_on, sd_event_source *timer) {
    sd_event_source_disable_unref(counters->pause_timer);
    counters->pause_timer = timer;
    counters->has_standing_pause = is_on;
    apply_pause(counters);
}

void counters_resume(Counters *counters) {
    set_standing_pause(counters, false, NULL);
}

static int on_pause_over(sd_event_source *timer, uint64_t due_us, void *counters) {
    (void)timer, (void)due_us;
    counters_resume(counters);
    return 0;
}

int counters_pause(Counters *counters, int64_t duration_ns, Error *error) {
    sd_event_source *timer = NULL;
    if (duration_ns > 0) {
        int r = sd_event_add_time_relative(counters->context->event, &timer, CLOCK_MONOTONIC,
                                           (uint64_t)(duration_ns / NS_PER_US), 1, on_pause_over, counters);
        if (r < 0)
            return error_system(error, r, "cannot time the pause");
    }
    set_standing_pause(counters, true, timer);
    return 0;
}

void counters_hold(Counters *counters) {
    counters->n_holds++;
    apply_pause(counters);
}

void counters_release(Counters *counters) {
    counters->n_holds--;
    apply_pause(counters);
}

void counters_share_pmu(Counters *counters, const PmuSharer *sharer) {
    if (!counters)
        return;
    counters->sharer = sharer ? *sharer : (PmuSharer){0};
    counters->is_outdated = true;
    if (sharer && counters->is_paused)
        sharer->on_pause(sharer->context, true);
}
