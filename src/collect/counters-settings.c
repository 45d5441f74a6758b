#include "collect/counters-settings.h"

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
         .help = "The share of the time for which groups count that would leave other users fewer than two counters."},
    [COUNTERS_NOHZ_FULL] = {"nohz_full", SETTING_BOOL, "no",
                            .help = "Whether to count on nohz_full CPUs too, which interrupts them in every epoch."},
};

int counters_plan(const SettingsBlock *block, Plan *ret, Error *error) {
    const char *folder = setting_text(block, COUNTERS_PMU_EVENTS);
    PlanRequest request = {
        .events = setting_given(block, COUNTERS_EVENTS) ? setting_text(block, COUNTERS_EVENTS) : NULL,
        .metrics = setting_text(block, COUNTERS_METRICS),
        .topdown_level = (unsigned)setting_number(block, COUNTERS_TOPDOWN_LEVEL),
        .pmu_events = *folder ? folder : NULL,
    };
    return plan_build(&request, ret, error);
}

static int check(const SettingsBlock *block, Error *error) {
    if (!setting_given(block, COUNTERS_EVENTS) && !setting_given(block, COUNTERS_METRICS) &&
        !setting_given(block, COUNTERS_PMU_EVENTS))
        return 0;
    CLEANUP(plan_clear) Plan plan = {0};
    return counters_plan(block, &plan, error);
}

const SettingsSection counters_settings = {
    .name = "counters",
    .settings = settings,
    .n_settings = N_ELEMENTS(settings),
    .check = check,
};
