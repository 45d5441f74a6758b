/*
 * A source of measurements. Each fails alone: the daemon reports the cause and goes on with the others.
 *
 * To add one, define its Collector, declare it at the end of this file, and list it in perfcmpd/config.c. Whatever
 * takes privileges is a service of the opener.
 */
#pragma once

#include <systemd/sd-event.h>

#include "base/cpuset.h"
#include "base/json.h"
#include "base/settings.h"
#include "collect/opener.h"
#include "model/epoch.h"
#include "model/mark.h"

typedef struct Cgroups Cgroups;
typedef struct SwitchProbe SwitchProbe;
typedef struct Counters Counters;

/* What the daemon lends its collectors, for as long as they run. Everything happens on the event loop's thread. */
typedef struct CollectContext {
    sd_event *event;
    Opener *opener;
    const Settings *settings; /* replaced on a reload */
    int64_t interval_ns;
    int64_t closed_ns;   /* CLOCK_MONOTONIC, when the epoch being sampled ended */
    int64_t deadline_ns; /* CLOCK_MONOTONIC, when the next epoch is due to end */
    /* Ends the epoch ahead of that. Not for use during a sample. */
    void (*close_epoch)(struct CollectContext *context);
    uint32_t n_possible_cpus;
    CpuSet online; /* as of the sample being taken */
    /* The collectors that later ones build on. Each puts itself here once it has started, and then runs to the end. */
    Cgroups *cgroups;
    SwitchProbe *probe;
    Counters *counters;
    /* Names for the end of the epoch being made, as raw bytes; empty for none. */
    char marks[N_MARK_KINDS][2 * MARK_NAME_LIMIT];
} CollectContext;

typedef struct Collector {
    const char *name;
    size_t state_size;
    const SettingsSection *settings;      /* optional */
    const OpenerService *const *services; /* optional; ends with NULL */

    /*
     * Takes the first sample, into a zeroed state. The message of a failure gives the cause and the remedy, as `status`
     * shows it. Returns -ECANCELED if a setting turns the source off. After a failure, stop() is called, and a reload
     * tries again.
     */
    int (*start)(void *state, CollectContext *context, Error *error);
    /* Optional: the settings were reloaded. Returns false to be stopped and started anew. */
    bool (*reconfigure)(void *state);
    /*
     * Adds what happened since the last sample to the epoch, whose header is filled, and sets covered_ns of the
     * sections that it measured. Collectors sample in the order in which they started. An epoch may be microseconds
     * or hours long. After a failure the sections below are emptied, and the next epoch is tried as usual.
     */
    int (*sample)(void *state, Epoch *epoch, Error *error);
    SectionMask sections;
    /*
     * How many samples after a failure may still hold what it left behind. They are taken and thrown away. A pause,
     * which sample() tells by -ECANCELED, leaves nothing behind.
     */
    unsigned n_samples_to_recover;
    /* Optional: what it cannot measure although it runs, with cause and remedy, or NULL. */
    const char *(*shortfall)(void *state);
    /* Optional: adds figures of its own, such as overflows, as plain members of the open object. */
    void (*status)(void *state, JsonWriter *details);
    void (*stop)(void *state);
} Collector;

extern const Collector host_collector;
extern const Collector cgroups_collector;
extern const Collector switch_probe_collector;
extern const Collector counters_collector;
extern const Collector schedstat_collector;
extern const Collector profile_collector;
extern const Collector cgroup_info_collector;
