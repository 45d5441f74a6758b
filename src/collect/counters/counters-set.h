/* The planned groups of events, and their descriptors on each CPU: one set, however many cgroups there are. */
#pragma once

#include "bpf/counters-shared.h"
#include "collect/counters/counters-open.h"
#include "pmu/plan.h"

/* Bit n stands for the plan's group n. */
typedef uint32_t GroupMask;
#define GROUP_BIT(g) ((GroupMask)1 << (g))
_Static_assert(PLAN_GROUP_LIMIT <= 8 * sizeof(GroupMask), "a bit for each group");

/* What keeps a hardware event closed, besides the kernel's refusals. */
#define COUNTER_LENT_OUT (-ECANCELED)
#define COUNTER_NO_STOPWATCH (-ETIME)
#define COUNTER_TAKEN_BY_PROFILE (-EUSERS)

typedef struct CountedGroup {
    const PlannedGroup *planned;
    /* -EBUSY or COUNTER_TAKEN_BY_PROFILE if it finds no room even when it comes first, and so is not opened. Or 0. */
    int no_room;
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
    CpuSentinel sentinel;
    Placement placements[PLAN_GROUP_LIMIT];
    GroupMask switched_on;
    /* It hardly worked in the last epoch, and was idle at its end, in a slice that had begun at this time. */
    bool was_idle;
    uint64_t idle_slice_start_ns;

    /* Cells made under any other setup tell only how long a cgroup ran. */
    uint64_t setup;
    /* Without the switch probe: the last reading, and its time on CLOCK_MONOTONIC. */
    uint64_t previous[COUNTER_SLOT_LIMIT];
    int64_t previous_ns;
    uint64_t missed_ns; /* of the epoch, before the counters were opened */
} CounterCpu;

typedef struct CounterSet {
    Plan plan;
    CountedGroup groups[PLAN_GROUP_LIMIT];
    /* The groups that count between turns, and in each turn. Those of one mask fit the PMU together. */
    GroupMask between_turns;
    GroupMask turns[PLAN_GROUP_LIMIT];
    size_t n_turns;
    /* The config of the software clock that times hardware groups. Without a sound one they are not opened. */
    uint64_t stopwatch;
    bool lacks_stopwatch;
    bool is_lent_out; /* only software groups are opened */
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

/* Starts these groups on a CPU that was just opened. */
void counter_set_start_cpu(CounterSet *set, uint32_t cpu, GroupMask groups);
void counter_set_close_cpu(CounterSet *set, uint32_t cpu);

/* Leaves just these groups on. Each group that changes interrupts the CPU. */
void counter_set_switch_cpu(CounterSet *set, uint32_t cpu, GroupMask groups);

/* For a host without the switch probe: makes one cell of everything that the CPU counted since the last call. */
void counter_set_read_cpu(CounterSet *set, uint32_t cpu, struct counter_cell *ret);
