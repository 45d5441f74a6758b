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
    /* Since the period was last judged. */
    uint64_t n_samples;
    uint64_t busy_ns;
    uint64_t elapsed_ns;
    bool is_out_of_step; /* the samples do not cover all of the epoch under way, so that says nothing */
    /* Of the last second or so, by the clock. */
    uint64_t n_recent_samples;
    int64_t recent_since_ns;
} SamplingPace;

/* From a period that served before, or with 0 from a guess. */
SamplingPace sampling_pace_start(uint32_t rate, uint64_t period, int64_t now_ns);

/* What one reading of the ring found. */
typedef struct PaceSamples {
    uint64_t n;
    bool may_lack_some;  /* the ring was full */
    bool were_throttled; /* by the kernel's limit on the rate */
} PaceSamples;

/* Both return true if the period has changed. The first answers a flood at once, the second any lasting difference. */
bool sampling_pace_add_samples(SamplingPace *pace, PaceSamples samples, int64_t now_ns);
bool sampling_pace_add_epoch(SamplingPace *pace, uint64_t busy_ns, uint64_t length_ns, int64_t now_ns);
