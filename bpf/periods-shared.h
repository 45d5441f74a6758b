/* A cgroup's use of a CPU for each period of a tenth of a second, from which the daemon predicts throttling. */
#pragma once

#include <linux/types.h>

/*
 * A little over the 100 ms of a CPU limit. The kernel's periods may begin at any moment, and on a grid that kept step
 * with the clock, a job that runs every second would be cut at the same point for ever.
 */
#define USE_PERIOD_NS (3ULL << 25)
#define USE_PERIODS 16
#define THROTTLED_UNIT_NS (1ULL << 20)

/* Both are rings, by the run queue's clock over USE_PERIOD_NS. */
struct period_use {
    __u32 ran_ns[USE_PERIODS];
    __u16 throttled[USE_PERIODS]; /* summed over tasks */
};

/* Books the part of a stretch that is within the ring's reach. */
static inline void period_use_add(struct period_use *use, __u64 from_ns, __u64 to_ns, int was_throttled) {
    for (int i = 0; i < USE_PERIODS && to_ns > from_ns; i++) {
        __u64 number = (to_ns - 1) / USE_PERIOD_NS;
        __u64 start_ns = number * USE_PERIOD_NS > from_ns ? number * USE_PERIOD_NS : from_ns;
        __u64 slot = number % USE_PERIODS;
        __u64 throttled = use->throttled[slot] + (to_ns - start_ns + THROTTLED_UNIT_NS - 1) / THROTTLED_UNIT_NS;
        if (!was_throttled)
            use->ran_ns[slot] += (__u32)(to_ns - start_ns);
        else if (throttled <= 0xFFFF)
            use->throttled[slot] = (__u16)throttled;
        to_ns = start_ns;
    }
}
