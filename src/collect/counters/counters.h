/*
 * Performance counters. Each CPU has one set of events, however many cgroups there are. The switch probe reads them
 * when the running cgroup changes and when an epoch closes, and adds their growth to a cell for that cgroup. Without
 * the switch probe, the daemon reads them once an epoch and has counts by CPU only. The collector runs even with
 * nothing to count, since every epoch needs its facts about the CPU.
 *
 * A CPU's events never count again once it has been offline, however briefly. That epoch is not counted on that CPU,
 * and its events are opened anew.
 *
 * This is tested on the arm64 guest's emulated PMU and on a simulation of other families, and not on real silicon.
 */
#pragma once

#include "collect/collector.h"
#include "collect/counters/counters-open.h"

/*
 * The PMU is lent out while there is a standing pause, or anyone holds one. A duration of 0 has no end. At either end
 * of a pause every event is opened anew, which voids what the epoch under way has counted so far.
 */
MUST_CHECK int counters_pause(Counters *counters, int64_t duration_ns, Error *error);
void counters_resume(Counters *counters);
void counters_hold(Counters *counters);
void counters_release(Counters *counters);

/* The one other user of the PMU in the daemon. */
typedef struct PmuSharer {
    CounterAttributes event; /* which holds a counter on every CPU */
    /* Runs when the PMU is lent out or given back, and at once if it is lent out to begin with. */
    void (*on_pause)(void *context, bool paused);
    void *context;
} PmuSharer;

/* The groups leave room for it from the next epoch on. A NULL sharer ends that. `counters` may be NULL. */
void counters_share_pmu(Counters *counters, const PmuSharer *sharer);

/* False if a pause would close nothing of the counters'. */
bool counters_use_pmu(const Counters *counters);

/* Adds the members of io.perfcmp.Counters' State to the open object. */
void counters_describe(const Counters *counters, JsonWriter *json);
