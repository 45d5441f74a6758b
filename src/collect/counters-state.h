/* The state of the counters collector, for the files that make it up. */
#pragma once

#include "base/buffer.h"
#include "base/log.h"
#include "collect/counters-duty.h"
#include "collect/counters-maps.h"
#include "collect/counters-set.h"
#include "collect/counters.h"
#include "collect/hook.h"

struct Counters {
    CollectContext *context;
    CounterSet *set;
    /* The settings that the set was made by. */
    uint64_t budget_ppm;
    uint64_t part_time_ppm;
    CpuSet spared; /* CPUs that are left undisturbed */
    CpuSet online; /* when the set was made */
    bool is_outdated;
    LogLimit rebuild_log;

    /* Both are NULL without the hook, or with nothing to count. */
    const Hook *hook;
    CounterMaps *maps;
    uint64_t n_setups;

    DutyCycle duty;
    CounterPause pause;
    bool is_paused;
    void (*on_pause)(void *context, bool paused);
    void *on_pause_context;

    /* At the last sample: CLOCK_MONOTONIC, and how far CLOCK_MONOTONIC_RAW was ahead of it. */
    int64_t sampled_ns;
    int64_t raw_lead_ns;
    uint64_t overflow_ns;
    Buffer shortfall;
};

/* Plans, rehearses and opens a new set by the current settings. If planning fails, the old set stays. */
MUST_CHECK int counters_rebuild(Counters *counters, Error *error);

/* Closes the counters of CPUs that have been offline, and opens those of CPUs that have none. */
MUST_CHECK int counters_follow_hotplug(Counters *counters, Error *error);

/* Switches the groups as the pause and the duty cycle have it. */
void counters_apply_schedule(void *state);

/* The Collector's functions of the same names. */
const char *counters_shortfall(void *state);
void counters_status(void *state, JsonWriter *details);
