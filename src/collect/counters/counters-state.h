/* The state of the counters collector, for the files that make it up. */
#pragma once

#include "base/buffer.h"
#include "base/log.h"
#include "collect/counters/counters-maps.h"
#include "collect/counters/counters-set.h"
#include "collect/counters/counters.h"

/* The timetable of the turns. */
typedef struct DutyCycle {
    GroupMask current;
    bool is_in_turn;
    uint64_t share_ppm;     /* of all turns together */
    uint32_t round;         /* a bit for each turn that this round still lacks */
    sd_event_source *timer; /* NULL if nothing ever changes */
    int64_t period_ns;
    int64_t turn_ns;
    int64_t period_start_ns;
    int64_t turn_start_ns;
    int64_t overrun_ns; /* by which late timers lengthened earlier turns */
} DutyCycle;

struct Counters {
    CollectContext *context;
    CounterSet *set;
    /* The settings that the set was made by. */
    uint64_t budget_ppm;
    uint64_t part_time_ppm;
    CpuSet spared; /* CPUs that are left undisturbed */
    CpuSet online; /* when the set was made */
    bool is_outdated;
    bool is_untried; /* it was made while the PMU was lent out */
    LogLimit rebuild_log;

    CounterMaps maps; /* detached without the switch probe, or with nothing to count */
    uint64_t n_setups;

    DutyCycle duty;
    bool has_standing_pause;
    sd_event_source *pause_timer; /* ends the standing pause, if that has an end */
    size_t n_holds;
    bool is_paused;
    PmuSharer sharer; /* zeroed if there is none */

    /* At the last sample: CLOCK_MONOTONIC, and how far CLOCK_MONOTONIC_RAW was ahead of it. */
    int64_t sampled_ns;
    int64_t raw_lead_ns;
    uint64_t overflow_ns;
    Buffer shortfall;
};

extern const SettingsSection counters_settings;

static inline bool counters_use_probe(const Counters *counters) {
    return counters->maps.n_cpus > 0;
}

/* Plans, tries and opens a new set by the current settings. If planning fails, the old set stays. */
MUST_CHECK int counters_rebuild(Counters *counters, Error *error);

/* Closes the counters of CPUs that have been offline, and opens those of CPUs that have none. */
MUST_CHECK int counters_follow_hotplug(Counters *counters, Error *error);

/* Closes the hardware events, or opens them again, as `is_paused` has it. They are closed even if this fails. */
MUST_CHECK int counters_follow_pause(Counters *counters, Error *error);

/* Starts the duty cycle afresh. No CPU may be open. */
MUST_CHECK int counters_start_schedule(Counters *counters, Error *error);

/* Learns from an epoch that was just closed which CPUs need no turns. */
void counters_note_idle_cpus(Counters *counters, const Epoch *epoch);

/* The share of the time for which a group counts on a busy CPU. */
double counters_group_percent(const Counters *counters, size_t g);

/* The Collector's functions of the same names. */
const char *counters_shortfall(void *state);
void counters_status(void *state, JsonWriter *details);
