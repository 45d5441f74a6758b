#include "collect/counters-pause.h"

#include "base/array.h"
#include "base/clock.h"

void counter_pause_clear(CounterPause *pause) {
    sd_event_source_disable_unref(pause->timer);
    free(pause->connections);
    *pause = (CounterPause){0};
}

static int on_timer(sd_event_source *timer, uint64_t due_us, void *pause) {
    (void)timer, (void)due_us;
    counter_pause_end(pause);
    return 0;
}

static void set_standing(CounterPause *pause, bool is_standing, sd_event_source *timer) {
    sd_event_source_disable_unref(pause->timer);
    pause->timer = timer;
    pause->is_standing = is_standing;
    pause->changed(pause->context);
}

int counter_pause_begin(CounterPause *pause, int64_t duration_ns, Error *error) {
    sd_event_source *timer = NULL;
    if (duration_ns > 0) {
        int r = sd_event_add_time_relative(pause->event, &timer, CLOCK_MONOTONIC, (uint64_t)(duration_ns / NS_PER_US),
                                           1, on_timer, pause);
        if (r < 0)
            return error_system(error, r, "cannot time the pause");
    }
    set_standing(pause, true, timer);
    return 0;
}

void counter_pause_end(CounterPause *pause) {
    set_standing(pause, false, NULL);
}

bool counter_pause_remaining(const CounterPause *pause, uint64_t *ret_ns) {
    uint64_t due_us, now_us = (uint64_t)(clock_now_ns(CLOCK_MONOTONIC) / NS_PER_US);
    if (!pause->timer || sd_event_source_get_time(pause->timer, &due_us) < 0)
        return false;
    *ret_ns = (due_us - MIN(due_us, now_us)) * NS_PER_US;
    return true;
}

static size_t find_connection(const CounterPause *pause, uint64_t connection) {
    size_t i = 0;
    while (i < pause->n_connections && pause->connections[i] != connection)
        i++;
    return i;
}

int counter_pause_hold(CounterPause *pause, uint64_t connection, Error *error) {
    if (find_connection(pause, connection) < pause->n_connections)
        return 0;
    if (ARRAY_RESERVE(pause->connections, pause->capacity, pause->n_connections + 1) < 0)
        return error_no_memory(error);
    pause->connections[pause->n_connections++] = connection;
    pause->changed(pause->context);
    return 0;
}

void counter_pause_release(CounterPause *pause, uint64_t connection) {
    size_t i = find_connection(pause, connection);
    if (i == pause->n_connections)
        return;
    pause->connections[i] = pause->connections[--pause->n_connections];
    pause->changed(pause->context);
}
