#include "collect/counters/counters-trial.h"

#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#define N_COUNTERS_LEFT_FREE 2
/* A raw event that may use any general counter and no fixed one: retired branches on x86. Its count is not used. */
#define FILLER_CONFIG 0xc4
#define EXERCISE_BYTES ((size_t)256 * 1024)
#define EXERCISE_STEPS 50000

typedef struct Trial {
    bool has_run;
    bool opened[OPENER_FD_LIMIT];
    uint64_t counts[OPENER_FD_LIMIT];
} Trial;

/* A little of everything: system calls, page faults, cache misses and branches that cannot be predicted. */
static void exercise(void) {
    volatile uint8_t *memory = mmap(NULL, EXERCISE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return;
    uint32_t state = 1;
    for (unsigned step = 0; step < EXERCISE_STEPS; step++) {
        state = state * 1664525 + 1013904223;
        if (state >> 31)
            memory[(state >> 8) % EXERCISE_BYTES]++;
    }
    munmap((void *)memory, EXERCISE_BYTES);
}

/* The group is pinned, so the kernel decides at once, and only other pinned events such as the watchdog's compete. */
static int run_trial(Opener *opener, const CounterRequest *request, bool with_exercise, Trial *ret, Error *error) {
    int fds[OPENER_FD_LIMIT], leader_fd = -1;
    int r = counters_open(opener, request, fds, error);
    if (r < 0)
        return r;
    for (size_t i = 0; i < request->n_events && leader_fd < 0; i++)
        leader_fd = fds[i];

    uint64_t counts[OPENER_FD_LIMIT] = {0};
    *ret = (Trial){0};
    if (leader_fd >= 0 && counters_switch(leader_fd, true) >= 0) {
        if (with_exercise)
            exercise();
        ret->has_run = counters_read(leader_fd, counts) > 0;
    }
    for (size_t i = 0, n_read = 0; i < request->n_events; i++) {
        ret->opened[i] = fds[i] >= 0;
        ret->counts[i] = ret->opened[i] ? counts[n_read++] : 0;
    }
    /* Members first: one that outlived its leader would be left running as a group of its own. */
    for (size_t i = request->n_events; i-- > 0;)
        closep(&fds[i]);
    return 0;
}

/* Adds the group to those that count all the time, if they still leave enough counters free together. */
static int admit_full_time(Opener *opener, CounterRequest *full_time, const CounterRequest *group, uint32_t pmu_type,
                           bool *ret_admitted, Error *error) {
    CounterRequest together = *full_time;
    together.cpu = group->cpu;
    *ret_admitted = false;
    if (together.n_events + group->n_events + N_COUNTERS_LEFT_FREE > OPENER_FD_LIMIT)
        return 0;
    for (size_t i = 0; i < group->n_events; i++)
        together.events[together.n_events++] = group->events[i];
    for (size_t i = 0; i < N_COUNTERS_LEFT_FREE; i++)
        together.events[together.n_events++] = (CounterAttributes){.type = pmu_type, .config = {FILLER_CONFIG}};

    Trial trial;
    int r = run_trial(opener, &together, false, &trial, error);
    if (r < 0 || !trial.has_run || memchr(trial.opened, false, together.n_events))
        return r;
    together.n_events -= N_COUNTERS_LEFT_FREE;
    *full_time = together;
    *ret_admitted = true;
    return 0;
}

/* Returns 1, or 0 if this CPU refuses every member. */
static int try_group(CountedGroup *group, Opener *opener, uint32_t cpu, CounterRequest *full_time, Error *error) {
    const PlannedGroup *planned = group->planned;
    CounterRequest request = {.cpu = cpu, .pinned = true, .n_events = (uint32_t)planned->n_events};
    for (size_t member = 0; member < planned->n_events; member++)
        request.events[member] = planned_attributes(&planned->events[member]);

    Trial trial;
    int r = run_trial(opener, &request, true, &trial, error);
    if (r < 0)
        return r;
    request.n_events = 0;
    for (size_t member = 0; member < planned->n_events; member++) {
        if (!trial.opened[member])
            continue;
        request.events[request.n_events++] = request.events[member];
        group->is_dead[member] = trial.counts[member] == 0 && !planned->events[member].may_be_zero;
    }

    bool admitted = false;
    group->never_runs = request.n_events > 0 && !trial.has_run;
    if (trial.has_run)
        r = admit_full_time(opener, full_time, &request, planned->pmu->type, &admitted, error);
    group->is_part_time = !admitted;
    return r < 0 ? r : request.n_events > 0;
}

/*
 * This process's own CPU comes first, because the exercise happens there. On any other, an event may see too little
 * and pass for dead, until the first epoch in which it counts.
 */
static int try_group_somewhere(CountedGroup *group, Opener *opener, const CpuSet *online, CounterRequest *full_time,
                               Error *error) {
    int here = sched_getcpu(), r = 0;
    if (here >= 0 && planned_pmu_has(group->planned->pmu, (uint32_t)here))
        r = try_group(group, opener, (uint32_t)here, full_time, error);
    CPUSET_FOREACH(cpu, online)
        if (r == 0 && planned_pmu_has(group->planned->pmu, cpu))
            r = try_group(group, opener, cpu, full_time, error);
    return r;
}

int counter_set_trial_open(CounterSet *set, Opener *opener, const CpuSet *online, Error *error) {
    for (size_t p = 0; p < set->plan.n_pmus; p++) {
        CounterRequest full_time = {.pinned = true};
        for (size_t g = 0; g < set->plan.n_groups; g++) {
            if (set->groups[g].planned->pmu != &set->plan.pmus[p])
                continue;
            int r = try_group_somewhere(&set->groups[g], opener, online, &full_time, error);
            if (r < 0)
                return r;
        }
    }
    return 0;
}
