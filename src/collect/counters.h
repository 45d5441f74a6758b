/* Performance counters: one set for each CPU, divided among cgroups by the switch hook. */
#pragma once

#include "collect/collector.h"
#include "collect/counters-pause.h"

/* The collector's state. */
typedef struct Counters Counters;

/* It runs even with nothing to count, since every epoch needs its facts about the CPU. */
extern const Collector counters_collector;

CounterPause *counters_pause(Counters *counters);

/*
 * For the one other user of the PMU in the daemon. The callback runs when the PMU is lent out or given back, and at
 * once if it is lent out now. A NULL callback ends that. `counters` may be NULL.
 */
void counters_on_pause(Counters *counters, void (*callback)(void *context, bool paused), void *context);

/* Adds the members of io.perfcmp.Counters' State to the open object. */
void counters_describe(const Counters *counters, JsonWriter *json);
