#include "pmu/generic-events.h"

#include <string.h>

#include "base/perf-abi.h"
#include "model/section-cgroups.h"

#define PROBE(value) EVENT_TYPE_PROBE, 1U << USAGE_##value
#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define CACHE(cache, result) \
    PERF_TYPE_HW_CACHE,      \
        (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

const GenericEvent generic_events[] = {
    {"task-clock", NULL, PROBE(CPU_TIME_NS), "Time that tasks spent on a CPU", .is_time = true},
    {"context-switches", "cs", PROBE(SWITCHES), "Times that a task left a CPU"},
    {"cpu-migrations", "migrations", PROBE(MIGRATIONS), "Times that a task ran on another CPU than before"},
    {"page-faults", "faults", PROBE(MINOR_FAULTS) | 1U << USAGE_MAJOR_FAULTS, "Page faults, minor and major"},
    {"minor-faults", NULL, PROBE(MINOR_FAULTS), "Page faults that needed no I/O", .is_part = true},
    {"major-faults", NULL, PROBE(MAJOR_FAULTS), "Page faults that waited for I/O", .is_part = true},
    {"run-delay", "run_delay", PROBE(RUN_DELAY_NS), "Time that runnable tasks waited for a CPU", .is_time = true},
    {"timeslices", "pcount", PROBE(PCOUNT), "Times that a task got a CPU"},

    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core clock cycles while not halted"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Branches that were mispredicted"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "Accesses to a cache, usually the last level", true},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), "Misses in a cache, usually the last level", true},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Cycles of the bus clock"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal frequency while not halted"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles in which the front end delivered nothing"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles in which the back end accepted nothing"},

    {"l1-dcache-loads", NULL, CACHE(L1D, ACCESS), "Reads from the first-level data cache"},
    {"l1-dcache-load-misses", NULL, CACHE(L1D, MISS), "Reads that missed the first-level data cache", true},
    {"l1-icache-load-misses", NULL, CACHE(L1I, MISS), "Fetches that missed the first-level instruction cache", true},
    {"llc-loads", NULL, CACHE(LL, ACCESS), "Reads from the last-level cache", true},
    {"llc-load-misses", NULL, CACHE(LL, MISS), "Reads that missed the last-level cache", true},
    {"dtlb-load-misses", NULL, CACHE(DTLB, MISS), "Reads that missed the data TLB", true},
    {"itlb-load-misses", NULL, CACHE(ITLB, MISS), "Fetches that missed the instruction TLB", true},

    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time by each CPU's timer, idle time included", .is_time = true},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that the kernel mended", true},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated", true},
    {"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Switches to a task of another cgroup", true},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), .may_be_zero = true},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), .may_be_zero = true},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), .may_be_zero = true},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), .may_be_zero = true},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), .may_be_zero = true},
    {0},
};

bool generic_needs_counter(const GenericEvent *event) {
    return event->type != EVENT_TYPE_PROBE && event->type != PERF_TYPE_SOFTWARE;
}

static const GenericEvent *find(const char *name, bool from_probe) {
    for (const GenericEvent *event = generic_events; event->name; event++)
        if ((event->type == EVENT_TYPE_PROBE) == from_probe &&
            (strcmp(name, event->name) == 0 || (event->alias && strcmp(name, event->alias) == 0)))
            return event;
    return NULL;
}

const GenericEvent *generic_probe_event(const char *name) {
    return find(name, true);
}

const GenericEvent *generic_perf_event(const char *name) {
    return find(name, false);
}

const GenericEvent *generic_event(const char *name) {
    const GenericEvent *event = generic_probe_event(name);
    return event ? event : generic_perf_event(name);
}
