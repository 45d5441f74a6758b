#include "collect/counters/counters-set.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"

CounterAttributes planned_attributes(const PlannedEvent *event) {
    return (CounterAttributes){
        .type = event->type,
        .config = {event->config[0], event->config[1], event->config[2]},
        .exclude_user = event->exclude_user,
        .exclude_kernel = event->exclude_kernel,
        .exclude_guest = event->exclude_guest,
    };
}

bool planned_pmu_has(const PlannedPmu *pmu, uint32_t cpu) {
    return !pmu || cpuset_next(&pmu->cpus, 0) == CPU_NUMBER_LIMIT || cpuset_has(&pmu->cpus, cpu);
}

/* A closed CPU still knows its groups, so that the time for which it went uncounted shows in their coverage. */
static void place_nothing(CounterSet *set, uint32_t cpu) {
    set->cpus[cpu] = (CounterCpu){0};
    for (size_t g = 0; g < set->plan.n_groups; g++) {
        Placement *placement = &set->cpus[cpu].placements[g];
        placement->is_wanted = planned_pmu_has(set->plan.groups[g].pmu, cpu);
        for (size_t member = 0; member < PLAN_GROUP_EVENT_LIMIT; member++)
            placement->slots[member] = -ENODEV;
    }
}

CounterSet *counter_set_new(Plan *plan, uint32_t n_possible_cpus) {
    CLEANUP(counter_set_freep) CounterSet *set = calloc(1, sizeof *set);
    if (!set) {
        plan_clear(plan);
        return NULL;
    }
    set->plan = *plan;
    *plan = (Plan){0};
    if (set->plan.n_groups == 0)
        return TAKE_PTR(set);

    set->stopwatch = PERF_COUNT_SW_CPU_CLOCK;
    for (size_t g = 0; g < set->plan.n_groups; g++) {
        set->groups[g].planned = &set->plan.groups[g];
        set->between_turns |= set->plan.groups[g].pmu ? 0 : GROUP_BIT(g);
    }
    set->cpus = calloc(n_possible_cpus, sizeof *set->cpus);
    if (!set->cpus)
        return NULL;
    for (; set->n_cpus < n_possible_cpus; set->n_cpus++)
        place_nothing(set, set->n_cpus);
    return TAKE_PTR(set);
}

CounterSet *counter_set_free(CounterSet *set) {
    if (!set)
        return NULL;
    for (uint32_t cpu = 0; cpu < set->n_cpus; cpu++)
        counter_set_close_cpu(set, cpu);
    free(set->cpus);
    plan_clear(&set->plan);
    free(set);
    return NULL;
}

static void refuse_members(Placement *placement, int errnum) {
    for (size_t member = 0; member < PLAN_GROUP_EVENT_LIMIT; member++)
        placement->slots[member] = (int16_t)errnum;
}

/* Takes over the descriptors of the members and, after them, the stopwatch. */
static void place_group(CounterCpu *cpu, Placement *placement, const PlannedGroup *planned, int *fds) {
    size_t n_members = planned->n_events, n_fds = n_members + (planned->pmu ? 1 : 0), n_open = 0;
    for (size_t member = 0; member < n_members; member++)
        n_open += fds[member] >= 0;
    /* Counts cannot be scaled without the stopwatch, which in turn is of no use alone. */
    int refusal = planned->pmu ? MIN(fds[n_members], 0) : 0;

    placement->first_slot = (uint8_t)cpu->n_slots;
    for (size_t i = 0; i < n_fds; i++) {
        int slot = fds[i] < 0 ? fds[i] : refusal;
        if (slot == 0 && n_open > 0) {
            slot = (int)cpu->n_slots++;
            cpu->fds[slot] = take_fd(&fds[i]);
            placement->n_slots++;
        }
        if (i < n_members)
            placement->slots[i] = (int16_t)slot;
    }
    counters_close(fds, n_fds);
}

static int reason_not_to_open(const CounterSet *set, size_t g) {
    if (!set->groups[g].planned->pmu)
        return 0;
    if (set->is_lent_out)
        return COUNTER_LENT_OUT;
    if (set->lacks_stopwatch)
        return COUNTER_NO_STOPWATCH;
    return set->groups[g].no_room;
}

static int open_group(CounterSet *set, Opener *opener, uint32_t cpu, size_t g, Error *error) {
    const PlannedGroup *planned = set->groups[g].planned;
    Placement *placement = &set->cpus[cpu].placements[g];
    CounterRequest request = {.cpu = cpu};
    for (size_t member = 0; member < planned->n_events; member++)
        request.events[request.n_events++] = planned_attributes(&planned->events[member]);
    if (planned->pmu)
        request.events[request.n_events++] =
            (CounterAttributes){.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_CPU_CLOCK}};
    /* A cpu-clock that was asked for is as broken as the stopwatch would be. */
    for (CounterAttributes *event = request.events; event < request.events + request.n_events; event++)
        if (event->type == PERF_TYPE_SOFTWARE && event->config[0] == PERF_COUNT_SW_CPU_CLOCK)
            event->config[0] = set->stopwatch;

    int refusal = reason_not_to_open(set, g);
    if (refusal || set->cpus[cpu].n_slots + request.n_events > COUNTER_SLOT_LIMIT) {
        refuse_members(placement, refusal ?: -E2BIG);
        return 0;
    }
    int fds[OPENER_FD_LIMIT];
    int r = counters_open(opener, &request, fds, error);
    if (r < 0)
        return r;
    place_group(&set->cpus[cpu], placement, planned, fds);
    return 0;
}

int counter_set_open_cpu(CounterSet *set, Opener *opener, uint32_t cpu, Error *error) {
    CounterCpu *state = &set->cpus[cpu];
    int r = cpu_sentinel_open(&state->sentinel, opener, cpu, error);
    /* It stays closed, to be tried again. */
    bool is_offline = r > 0;

    for (size_t g = 0; r >= 0 && !is_offline && g < set->plan.n_groups; g++)
        if (state->placements[g].is_wanted)
            r = open_group(set, opener, cpu, g, error);
    if (r < 0 || is_offline)
        counter_set_close_cpu(set, cpu);
    else
        state->is_open = true;
    return MIN(r, 0);
}

/* A failure needs no more than a log line: the stopwatch tells for how long the group really ran. */
static void switch_groups(const CounterSet *set, uint32_t cpu, GroupMask groups, bool on) {
    for (size_t g = 0; g < set->plan.n_groups; g++) {
        const Placement *placement = &set->cpus[cpu].placements[g];
        if (!(groups & GROUP_BIT(g)) || placement->n_slots == 0)
            continue;
        int r = counters_switch(set->cpus[cpu].fds[placement->first_slot], on);
        if (r < 0)
            log_debug("cannot switch counters on CPU %u: %s", cpu, strerror(-r));
    }
}

void counter_set_switch_cpu(CounterSet *set, uint32_t cpu, GroupMask groups) {
    GroupMask before = set->cpus[cpu].switched_on;
    /* Off comes first, so that the PMU is not overbooked even for a moment. */
    switch_groups(set, cpu, before & ~groups, false);
    switch_groups(set, cpu, groups & ~before, true);
    set->cpus[cpu].switched_on = groups;
}

void counter_set_start_cpu(CounterSet *set, uint32_t cpu, GroupMask groups) {
    set->cpus[cpu].previous_ns = clock_now_ns(CLOCK_MONOTONIC);
    counter_set_switch_cpu(set, cpu, groups);
}

void counter_set_close_cpu(CounterSet *set, uint32_t cpu) {
    CounterCpu *state = &set->cpus[cpu];
    /* A BPF map lets go of an event only some time after it is told to. */
    counter_set_switch_cpu(set, cpu, 0);
    counters_close(state->fds, state->n_slots);
    cpu_sentinel_close(&state->sentinel);
    place_nothing(set, cpu);
}

void counter_set_read_cpu(CounterSet *set, uint32_t cpu, struct counter_cell *ret) {
    CounterCpu *state = &set->cpus[cpu];
    int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
    uint64_t elapsed_ns = (uint64_t)(now_ns - state->previous_ns);
    *ret = (struct counter_cell){
        .ran_ns = elapsed_ns + state->missed_ns, .measured_ns = elapsed_ns, .setup = state->setup};
    state->previous_ns = now_ns;
    state->missed_ns = 0;

    for (size_t g = 0; g < set->plan.n_groups; g++) {
        const Placement *placement = &state->placements[g];
        uint64_t counts[OPENER_FD_LIMIT];
        if (placement->n_slots && counters_read(state->fds[placement->first_slot], counts) != placement->n_slots) {
            ret->measured_ns = 0;
            continue;
        }
        for (size_t i = 0, slot = placement->first_slot; i < placement->n_slots; i++, slot++) {
            ret->counts[slot] = counts[i] - state->previous[slot];
            state->previous[slot] = counts[i];
        }
    }
}
