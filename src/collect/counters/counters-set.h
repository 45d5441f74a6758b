/* The planned groups of events, and their descriptors on each CPU: one set, however many cgroups there are. */
#pragma once

#include "bpf/counters-shared.h"
#include "collect/counters/counters-open.h"
#include "pmu/plan.h"

typedef struct CountedGroup {
    const PlannedGroup *planned;
    /* It finds no room even when it comes first, so it is not opened. */
    bool never_runs;
    /* It would leave other users fewer than two counters. */
    bool is_part_time;
    bool is_on;
    /* By member: it reads 0 where it should have counted. */
    bool is_dead[PLAN_GROUP_EVENT_LIMIT];
} CountedGroup;

/* Where a group's counters are among the slots of one CPU. Its slots follow one another, the leader's first. */
typedef struct Placement {
    bool is_wanted; /* the CPU belongs to the group's PMU */
    uint8_t first_slot;
    uint8_t n_slots;                       /* 0 if it is not open; the last is the stopwatch, if the group has a PMU */
    int16_t slots[PLAN_GROUP_EVENT_LIMIT]; /* by member: its slot, or the negative errno that keeps it closed */
    uint64_t stopwatch_lead_ns;            /* over the measured time, in the last epoch */
} Placement;

typedef struct CounterCpu {
    bool is_open;
    /* It was open, and never offline, in the epoch being closed. Otherwise its cells are void. */
    bool was_counting;
    int fds[COUNTER_SLOT_LIMIT];
    uint32_t n_slots;
    /* A group that never runs. The kernel breaks it up when the CPU goes offline, even for a moment. */
    int sentinel_fds[2];
    Placement placements[PLAN_GROUP_LIMIT];

    /* Cells made under any other setup tell only how long a cgroup ran. */
    uint64_t setup;
    /* Without the switch probe: the last reading, and its time on CLOCK_MONOTONIC. */
    uint64_t previous[COUNTER_SLOT_LIMIT];
    int64_t previous_ns;
} CounterCpu;

typedef struct CounterSet {
    Plan plan;
    CountedGroup groups[PLAN_GROUP_LIMIT];
    CounterCpu *cpus; /* one for each possible CPU; NULL if there is no group */
    uint32_t n_cpus;
} CounterSet;

/* Takes over the plan, even if it fails. Nothing is open yet. NULL without memory. */
CounterSet *counter_set_new(Plan *plan, uint32_t n_possible_cpus);
CounterSet *counter_set_free(CounterSet *set);
DEFINE_CLEANUP(CounterSet *, counter_set_free);

CounterAttributes planned_attributes(const PlannedEvent *event);
bool planned_pmu_has(const PlannedPmu *pmu, uint32_t cpu);

/* Opens what it can, switched off. An event that the kernel refuses is noted in its placement. */
MUST_CHECK int counter_set_open_cpu(CounterSet *set, Opener *opener, uint32_t cpu, Error *error);

/* Starts the counters of a CPU that was just opened, for the groups that are on. */
void counter_set_start_cpu(CounterSet *set, uint32_t cpu);
void counter_set_close_cpu(CounterSet *set, uint32_t cpu);

/* True if the CPU has been offline since it was opened. Its counters then never move again. */
bool counter_cpu_was_unplugged(const CounterCpu *cpu);

/* Switches the hardware groups on every CPU. Software events hold no counter, so they stay on. */
void counter_set_switch(CounterSet *set, bool full_time_on, bool part_time_on);

/* For a host without the switch probe: makes one cell of everything that the CPU counted since the last call. */
void counter_set_read_cpu(CounterSet *set, uint32_t cpu, struct counter_cell *ret);
