/*
 * The period of a hardware event on one CPU, steered so that each second of work yields about `rate` samples.
 *
 * The kernel would do that for an event with `freq`, but from the tick, which it then keeps running on every nohz_full
 * CPU; and Zen 3's branch sampling refuses such an event. Each sample carries the period that led to it, so weights are
 * right whatever that is. A change interrupts the CPU and discards the period under way, so it waits for evidence.
 */
#pragma once

#include "base/macro.h"

/* It bounds the flood when a rare event suddenly becomes common. */
#define SHORTEST_SAMPLING_PERIOD 1009

typedef struct SamplingPace {
    uint64_t period;
    uint32_t rate;
    uint64_t shortest_period;
    /* The event's count when the period was last judged, and the time since. */
    uint64_t count;
    uint64_t busy_ns;
    uint64_t elapsed_ns;
    bool is_out_of_step; /* the event did not count for all of that time */
    /* Of the last second or so, by the clock. */
    uint64_t n_recent_samples;
    int64_t recent_since_ns;
} SamplingPace;

/* From a period that served before, or with 0 from a guess. A common event comes with all work, as cycles do. */
SamplingPace sampling_pace_start(uint32_t rate, bool is_common, uint64_t period, int64_t now_ns);

/* Answers a flood, or the kernel's throttling, at once. True if the period has changed. */
bool sampling_pace_add_samples(SamplingPace *pace, uint64_t n_samples, bool was_throttled, int64_t now_ns);

/* True if there has been enough work to judge by, so that it is time to read the event's count. */
bool sampling_pace_add_epoch(SamplingPace *pace, uint64_t busy_ns, uint64_t length_ns);

/*
 * True if the period has changed. It goes by the count, because samples that come late or are lost would make the event
 * look slow, and a shorter period would lose more of them.
 */
bool sampling_pace_judge(SamplingPace *pace, uint64_t count);
