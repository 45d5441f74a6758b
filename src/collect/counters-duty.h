/*
 * The timetable of the groups that count part of the time: one turn in each period, at a random place in it, so that
 * no periodic load can always be met in the same phase.
 */
#pragma once

#include <systemd/sd-event.h>

#include "base/error.h"

/* Set `changed` and `context` in a zeroed DutyCycle. */
typedef struct DutyCycle {
    void (*changed)(void *context);
    void *context;
    bool is_on;

    sd_event_source *timer;
    int64_t period_ns;
    int64_t turn_ns;
    int64_t period_start_ns;
    int64_t turn_start_ns;
    int64_t overrun_ns; /* by which late timers lengthened earlier turns */
} DutyCycle;

/* Starts afresh, without calling `changed`. A share of 0 or 100% needs no timer. Returns 0 or a negative errno. */
MUST_CHECK int duty_cycle_start(DutyCycle *duty, sd_event *event, int64_t period_ns, uint64_t share_ppm);
void duty_cycle_stop(DutyCycle *duty);
