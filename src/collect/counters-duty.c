#include "collect/counters-duty.h"

#include "base/clock.h"
#include "base/log.h"

#define WHOLE_PPM 1000000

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

static int on_timer(sd_event_source *timer, uint64_t due_us, void *context) {
    DutyCycle *duty = context;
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
    duty->changed(duty->context);
    return 0;
}

int duty_cycle_start(DutyCycle *duty, sd_event *event, int64_t period_ns, uint64_t share_ppm) {
    duty_cycle_stop(duty);
    duty->is_on = share_ppm >= WHOLE_PPM;
    if (share_ppm == 0 || duty->is_on)
        return 0;

    duty->period_ns = period_ns;
    duty->turn_ns = period_ns * (int64_t)share_ppm / WHOLE_PPM;
    int64_t first_ns = plan_turn(duty, clock_now_ns(CLOCK_MONOTONIC));
    return sd_event_add_time(event, &duty->timer, CLOCK_MONOTONIC, (uint64_t)(first_ns / NS_PER_US), 1, on_timer, duty);
}

void duty_cycle_stop(DutyCycle *duty) {
    sd_event_source_disable_unref(duty->timer);
    *duty = (DutyCycle){.changed = duty->changed, .context = duty->context};
}
