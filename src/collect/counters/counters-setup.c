/* The [counters] settings, and keeping the open counters in step with them and with the online CPUs. */
#include "base/clock.h"
#include "collect/counters/counters-state.h"
#include "collect/counters/counters-trial.h"

enum {
    COUNTERS_EVENTS,
    COUNTERS_METRICS,
    COUNTERS_TOPDOWN_LEVEL,
    COUNTERS_PMU_EVENTS,
    COUNTERS_BUDGET,
    COUNTERS_PART_TIME,
    COUNTERS_NOHZ_FULL,
};

static const Setting settings[] = {
    [COUNTERS_EVENTS] =
        {"events", SETTING_TEXT, "{cycles,instructions}",
         .help =
             "The events to count, written as for `perf stat -e`. Software events such as page-faults need no PMU."},
    [COUNTERS_METRICS] =
        {"metrics", SETTING_TEXT, "",
         .help =
             "Metrics or metric groups whose events are counted too, separated by commas. `perfcmpctl list` shows them."},
    [COUNTERS_TOPDOWN_LEVEL] = {"topdown_level", SETTING_NUMBER, "1", .maximum = 2,
                                .help =
                                    "The deepest topdown level to count, where the CPU has it. 0 turns topdown off."},
    [COUNTERS_PMU_EVENTS] = {"pmu_events", SETTING_TEXT, "",
                             .help =
                                 "A folder of further events and metrics, in the JSON format of perf's pmu-events."},
    [COUNTERS_BUDGET] =
        {"budget", SETTING_PERCENT, "0.5%", .minimum = 100,
         .help = "The share of each CPU that reading counters may take. Past it, only some time slices are measured."},
    [COUNTERS_PART_TIME] =
        {"part_time", SETTING_PERCENT, "20%",
         .help =
             "The share of the time in which groups take turns that would leave other users fewer than two counters."},
    [COUNTERS_NOHZ_FULL] = {"nohz_full", SETTING_BOOL, "no",
                            .help = "Whether to count on nohz_full CPUs too, which interrupts them in every epoch."},
};

/* What these settings mean on this host, as it is now. Without a bench, the PMU is not asked what fits. */
static int counters_plan(const SettingsBlock *block, TrialBench *bench, Plan *ret, Error *error) {
    const char *folder = setting_text(block, COUNTERS_PMU_EVENTS);
    PlanRequest request = {
        .events = setting_given(block, COUNTERS_EVENTS) ? setting_text(block, COUNTERS_EVENTS) : NULL,
        .metrics = setting_text(block, COUNTERS_METRICS),
        .topdown_level = (unsigned)setting_number(block, COUNTERS_TOPDOWN_LEVEL),
        .pmu_events = *folder ? folder : NULL,
        .fits = bench ? trial_group_fits : NULL,
        .context = bench,
    };
    return plan_build(&request, ret, error);
}

static int check(const SettingsBlock *block, Error *error) {
    if (!setting_given(block, COUNTERS_EVENTS) && !setting_given(block, COUNTERS_METRICS) &&
        !setting_given(block, COUNTERS_PMU_EVENTS))
        return 0;
    CLEANUP(plan_clear) Plan plan = {0};
    return counters_plan(block, NULL, &plan, error);
}

const SettingsSection counters_settings = {
    .name = "counters",
    .settings = settings,
    .n_settings = N_ELEMENTS(settings),
    .check = check,
};

static uint64_t publish(Counters *counters, uint32_t cpu, uint32_t n_slots, int64_t enabled_ns) {
    uint64_t setup = COUNTER_SETUP(++counters->n_setups, n_slots);
    counter_maps_publish(&counters->maps, cpu, setup, enabled_ns, counters->budget_ppm);
    return setup;
}

static void close_cpu(Counters *counters, uint32_t cpu) {
    counter_maps_withdraw(&counters->maps, cpu);
    counter_set_close_cpu(counters->set, cpu);
}

static bool should_count(const Counters *counters, uint32_t cpu) {
    return cpuset_has(&counters->context->online, cpu) && !cpuset_has(&counters->spared, cpu);
}

static int open_cpu(Counters *counters, uint32_t cpu, Error *error) {
    CounterCpu *state = &counters->set->cpus[cpu];
    int r = counter_set_open_cpu(counters->set, counters->context->opener, cpu, error);
    if (r >= 0 && state->is_open)
        r = counter_maps_fill(&counters->maps, cpu, state->fds, state->n_slots, error);
    if (r < 0 || !state->is_open) {
        close_cpu(counters, cpu);
        return r;
    }
    counter_set_start_cpu(counters->set, cpu, counters->duty.current);
    state->setup = publish(counters, cpu, state->n_slots, state->previous_ns);
    return 0;
}

int counters_follow_hotplug(Counters *counters, Error *error) {
    for (uint32_t cpu = 0; cpu < counters->set->n_cpus; cpu++) {
        CounterCpu *state = &counters->set->cpus[cpu];
        if (state->is_open && (!should_count(counters, cpu) || cpu_sentinel_saw_unplugging(&state->sentinel)))
            close_cpu(counters, cpu);
        state->was_counting = state->is_open;
        int r = should_count(counters, cpu) && !state->is_open ? open_cpu(counters, cpu, error) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int follow_probe(Counters *counters, Error *error) {
    if (counters->set->plan.n_groups == 0)
        counter_maps_detach(&counters->maps);
    else if (counters->context->probe && !counters_use_probe(counters))
        return counter_maps_attach(&counters->maps, counters->context, error);
    return 0;
}

static int take_settings(Counters *counters, const SettingsBlock *block, Error *error) {
    counters->budget_ppm = setting_number(block, COUNTERS_BUDGET);
    counters->part_time_ppm = setting_number(block, COUNTERS_PART_TIME);

    if (setting_number(block, COUNTERS_NOHZ_FULL) || cpuset_read(&counters->spared, NOHZ_FULL_CPUS, NULL) < 0)
        cpuset_clear(&counters->spared);

    cpuset_clear(&counters->online);
    CPUSET_FOREACH(cpu, &counters->context->online)
        if (cpuset_add(&counters->online, cpu) < 0)
            return error_no_memory(error);
    return 0;
}

static int open_anew(Counters *counters, Error *error) {
    counters->set->is_lent_out = counters->is_paused;
    /* With no slots the switch probe still books how long each cgroup runs, so time spent on opening lowers the
     * coverage. */
    for (uint32_t cpu = 0; cpu < counters->set->n_cpus; cpu++) {
        if (should_count(counters, cpu))
            publish(counters, cpu, 0, clock_now_ns(CLOCK_MONOTONIC));
        else
            counter_maps_withdraw(&counters->maps, cpu);
        counter_set_close_cpu(counters->set, cpu);
    }
    int r = counters_start_schedule(counters, error);
    return r < 0 ? r : counters_follow_hotplug(counters, error);
}

int counters_rebuild(Counters *counters, Error *error) {
    const CollectContext *context = counters->context;
    const SettingsBlock *block = settings_block(context->settings, &counters_settings);
    CLEANUP(plan_clear) Plan plan = {0};
    TrialBench bench = {context->opener, &context->online, counters->sharer.on_pause ? &counters->sharer.event : NULL};
    int r = counters_plan(block, counters->is_paused ? NULL : &bench, &plan, error);
    if (r < 0)
        return r;
    CLEANUP(counter_set_freep) CounterSet *set = counter_set_new(&plan, context->n_possible_cpus);
    if (!set)
        return error_no_memory(error);
    r = trial_stopwatch(&bench, set, error);
    if (r >= 0 && !counters->is_paused)
        r = trial_groups(&bench, set, error);
    if (r >= 0)
        r = take_settings(counters, block, error);
    if (r < 0)
        return r;

    counter_set_free(counters->set);
    counters->set = TAKE_PTR(set);
    counters->is_untried = counters->is_paused;
    int attached = follow_probe(counters, error);
    /* Whatever came of that, the old set's schedule must end. */
    r = open_anew(counters, error);
    return r < 0 ? r : attached;
}

static bool plans_hardware(const CounterSet *set) {
    for (size_t g = 0; g < set->plan.n_groups; g++)
        if (set->plan.groups[g].pmu)
            return true;
    return false;
}

bool counters_use_pmu(const Counters *counters) {
    return !counters->is_paused && plans_hardware(counters->set);
}

int counters_follow_pause(Counters *counters, Error *error) {
    if (!plans_hardware(counters->set))
        return 0;
    bool is_unfit = counters->is_untried || counters->is_outdated;
    int r = is_unfit && !counters->is_paused ? counters_rebuild(counters, error) : open_anew(counters, error);
    for (CounterCpu *cpu = counters->set->cpus; cpu < counters->set->cpus + counters->set->n_cpus; cpu++)
        cpu->missed_ns = (uint64_t)MAX(cpu->previous_ns - counters->sampled_ns, 0);
    return r;
}
