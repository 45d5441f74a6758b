/* Who has borrowed the PMU. It is lent out while there is a standing pause, or any connection holds one. */
#pragma once

#include <systemd/sd-event.h>

#include "base/error.h"

/* Set `event`, `changed` and `context` in a zeroed CounterPause. */
typedef struct CounterPause {
    sd_event *event;
    void (*changed)(void *context);
    void *context;

    bool is_standing;
    sd_event_source *timer; /* ends the standing pause; NULL if only counter_pause_end() does */
    uint64_t *connections;
    size_t n_connections;
    size_t capacity;
} CounterPause;

void counter_pause_clear(CounterPause *pause);

static inline bool counter_pause_is_on(const CounterPause *pause) {
    return pause->is_standing || pause->n_connections > 0;
}

/* Begins or replaces the standing pause. A duration of 0 has no end. */
MUST_CHECK int counter_pause_begin(CounterPause *pause, int64_t duration_ns, Error *error);
void counter_pause_end(CounterPause *pause);

/* What is left of the standing pause. False if there is none, or it has no end. */
bool counter_pause_remaining(const CounterPause *pause, uint64_t *ret_ns);

/* Pauses until the connection is released. Holding twice, and releasing without a hold, change nothing. */
MUST_CHECK int counter_pause_hold(CounterPause *pause, uint64_t connection, Error *error);
void counter_pause_release(CounterPause *pause, uint64_t connection);
