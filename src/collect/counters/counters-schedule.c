/*
 * When the hardware groups count. None does while the PMU is lent out. Those that count part of the time get one turn
 * in each period, at a random place in it, so that no periodic load can always be met in the same phase.
 */
#include "base/clock.h"
#include "collect/counters/counters-state.h"

#define WHOLE_PPM 1000000
/* Each turn of the duty cycle interrupts every CPU twice from one thread, so larger hosts take fewer, longer turns. */
#define SHORTEST_DUTY_PERIOD_NS (200 * NS_PER_MS)
#define DUTY_PERIOD_PER_CPU_NS (4 * NS_PER_MS)

static void apply_schedule(Counters *counters) {
    bool is_paused = counters->has_standing_pause || counters->n_holds > 0;
    counter_set_switch(counters->set, !is_paused, !is_paused && counters->duty.is_on);
    if (is_paused == counters->is_paused)
        return;

    counters->is_paused = is_paused;
    log_info("counters: %s", is_paused ? "paused, the PMU is lent out" : "resumed");
    if (counters->on_pause)
        counters->on_pause(counters->on_pause_context, is_paused);
}

/* A turn is shortened, or left out, until the overrun of earlier ones is made up for. */
static int64_t plan_turn(DutyCycle *duty, int64_t now_ns) {
    duty->period_start_ns = MAX(duty->period_start_ns + duty->period_ns, now_ns);
    /* Bounded, or a daemon that was stopped for an hour in mid-turn would count nothing for the next four. */
    duty->overrun_ns = MIN(duty->overrun_ns, 10 * duty->turn_ns);
    for (; duty->overrun_ns >= duty->turn_ns; duty->overrun_ns -= duty->turn_ns)
        duty->period_start_ns += duty->period_ns;
    uint32_t slack_us = (uint32_t)((duty->period_ns - duty->turn_ns) / NS_PER_US);
    return duty->period_start_ns + arc4random_uniform(slack_us + 1) * NS_PER_US;
}

static int on_duty_timer(sd_event_source *timer, uint64_t due_us, void *context) {
    Counters *counters = context;
    DutyCycle *duty = &counters->duty;
    int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC), next_ns;
    (void)due_us;

    duty->is_on = !duty->is_on;
    if (duty->is_on) {
        duty->turn_start_ns = now_ns;
        next_ns = now_ns + duty->turn_ns - duty->overrun_ns;
    } else {
        duty->overrun_ns += now_ns - duty->turn_start_ns - duty->turn_ns;
        next_ns = plan_turn(duty, now_ns);
    }
    if (sd_event_source_set_time(timer, (uint64_t)(next_ns / NS_PER_US)) < 0 ||
        sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT) < 0) {
        log_error("cannot set the timer of the part-time counters; they stay off until a reload");
        duty->is_on = false;
    }
    apply_schedule(counters);
    return 0;
}

int counters_start_schedule(Counters *counters, Error *error) {
    uint64_t share_ppm = 0;
    for (size_t g = 0; g < counters->set->plan.n_groups; g++)
        if (counters->set->groups[g].is_part_time)
            share_ppm = counters->part_time_ppm;

    DutyCycle *duty = &counters->duty;
    sd_event_source_disable_unref(duty->timer);
    *duty = (DutyCycle){.is_on = share_ppm >= WHOLE_PPM};
    apply_schedule(counters);
    if (share_ppm == 0 || duty->is_on)
        return 0;

    duty->period_ns = MAX(SHORTEST_DUTY_PERIOD_NS, DUTY_PERIOD_PER_CPU_NS * (int64_t)cpuset_count(&counters->online));
    duty->turn_ns = duty->period_ns * (int64_t)share_ppm / WHOLE_PPM;
    uint64_t first_us = (uint64_t)(plan_turn(duty, clock_now_ns(CLOCK_MONOTONIC)) / NS_PER_US);
    int r = sd_event_add_time(counters->context->event, &duty->timer, CLOCK_MONOTONIC, first_us, 1, on_duty_timer,
                              counters);
    return r < 0 ? error_system(error, r, "cannot time the part-time counters") : 0;
}

static void set_standing_pause(Counters *counters, bool is_on, sd_event_source *timer) {
    sd_event_source_disable_unref(counters->pause_timer);
    counters->pause_timer = timer;
    counters->has_standing_pause = is_on;
    apply_schedule(counters);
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
    apply_schedule(counters);
}

void counters_release(Counters *counters) {
    counters->n_holds--;
    apply_schedule(counters);
}

void counters_on_pause(Counters *counters, void (*callback)(void *context, bool paused), void *context) {
    if (!counters)
        return;
    counters->on_pause = callback;
    counters->on_pause_context = context;
    if (callback && counters->is_paused)
        callback(context, true);
}
