/* A source of measurements. Each fails alone: the daemon reports the cause and goes on with the others. */
#pragma once

#include <systemd/sd-event.h>

#include "base/cpuset.h"
#include "base/json.h"
#include "collect/opener.h"
#include "format/settings.h"
#include "model/epoch.h"
#include "model/mark.h"

typedef struct Collector Collector;

/* What the daemon lends its collectors, for as long as they run. Everything happens on the event loop's thread. */
typedef struct CollectContext {
    sd_event *event;
    Opener *opener;
    const Settings *settings; /* replaced on a reload */
    int64_t interval_ns;
    uint32_t n_possible_cpus;
    CpuSet online; /* as of the sample being taken */
    void *daemon;
    /* The state of a collector that started earlier, or NULL if it is not running. */
    void *(*peer)(void *daemon, const Collector *collector);
    /* Names the end of the epoch being made. The name is raw bytes. */
    void (*mark)(void *daemon, MarkKind kind, const char *name);
} CollectContext;

struct Collector {
    const char *name;
    const SettingsSection *settings;      /* optional */
    const OpenerService *const *services; /* optional; ends with NULL */

    /*
     * Takes the first sample. The message of a failure gives the cause and the remedy, as `status` shows it. Returns
     * -ECANCELED if a setting turns the source off. A collector that is not running is tried again on a reload.
     */
    int (*start)(CollectContext *context, void **ret_state, Error *error);
    /* Optional: the settings were reloaded. After a failure the collector is told of it by nothing but the log. */
    int (*reconfigure)(void *state, Error *error);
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
};
