/* What the counters collector tells about itself. */
#include "base/clock.h"
#include "collect/counters/counters-problems.h"
#include "collect/counters/counters-state.h"

static int add_sentence(Buffer *text, const char *first, const char *second) {
    return buffer_printf(text, "%s%s%s", text->size ? ". " : "", first, second);
}

static int describe_shortfall(const Counters *counters, Buffer *text) {
    const CounterSet *set = counters->set;
    int r = counter_set_describe_problems(set, &counters->context->online, &counters->spared, text);
    if (r >= 0 && counters->is_paused)
        r = add_sentence(text, "the PMU is lent out; ",
                         counters->has_standing_pause ? "`perfcmpctl counters resume` takes it back"
                                                      : "it comes back when the command that borrowed it ends");
    if (r < 0 || counter_set_unavailable(set))
        return r;

    if (!counters_use_probe(counters))
        r = add_sentence(text, "counts are by CPU only: ", "dividing them among cgroups takes the switch hook");
    if (r >= 0 && counters_use_pmu(counters) && set->plan.kvm == KVM_MEDIATED_PMU)
        r = add_sentence(text, "KVM hands the PMU to its guests (enable_mediated_pmu), ",
                         "so a virtual machine's counts are estimated from its time in the host");
    if (r >= 0 && cpuset_count(&counters->spared) > 0)
        r = add_sentence(text, "nohz_full CPUs are left undisturbed; ", "`nohz_full = yes` in [counters] counts there");
    return r;
}

const char *counters_shortfall(void *state) {
    Counters *counters = state;
    buffer_clear(&counters->shortfall);
    if (describe_shortfall(counters, &counters->shortfall) < 0)
        return "out of memory";
    return counters->shortfall.size ? counters->shortfall.data : NULL;
}

void counters_status(void *state, JsonWriter *details) {
    const Counters *counters = state;
    uint64_t n_readings = 0, spent_ns = 0;
    if (!counters_use_probe(counters))
        return;
    counter_maps_cost(&counters->maps, &n_readings, &spent_ns);
    json_add_u64(details, "readings", n_readings);
    json_add_u64(details, "reading_time_ns", spent_ns);
    json_add_u64(details, "overflow_ns", counters->overflow_ns);
}

static void describe_event(JsonWriter *json, const char *name, const char *schedule, double percent,
                           const char *problem) {
    json_open_object(json, NULL);
    json_add_string(json, "name", name);
    json_add_string(json, "schedule", problem ? "never" : schedule);
    json_add_double(json, "percent", problem ? 0 : percent);
    json_add_string(json, "problem", problem);
    json_close(json);
}

static void describe_events(const Counters *counters, JsonWriter *json) {
    const CounterSet *set = counters->set;
    json_open_array(json, "events");
    for (size_t g = 0; g < set->plan.n_groups; g++) {
        const CountedGroup *group = &set->groups[g];
        bool is_paused = counter_group_is_paused(set, g);
        double percent = is_paused ? 0 : counters_group_percent(counters, g);
        const char *schedule = is_paused ? "paused" : percent < 100 ? "part_time" : "always";
        for (size_t member = 0; member < group->planned->n_events; member++)
            describe_event(json, group->planned->events[member].name, schedule, percent,
                           is_paused ? NULL : counter_problem(set, g, member));
    }
    for (size_t i = 0; i < set->plan.skipped.n; i++)
        describe_event(json, set->plan.skipped.items[i].name, NULL, 0, set->plan.skipped.items[i].text);
    json_close(json);
}

void counters_describe(const Counters *counters, JsonWriter *json) {
    uint64_t due_us = 0, now_us = (uint64_t)(clock_now_ns(CLOCK_MONOTONIC) / NS_PER_US), n_readings, spent_ns;
    bool is_timed = counters->pause_timer && sd_event_source_get_time(counters->pause_timer, &due_us) >= 0;
    counter_maps_cost(&counters->maps, &n_readings, &spent_ns);

    json_add_bool(json, "paused", counters->is_paused);
    json_add_bool(json, "standing_pause", counters->has_standing_pause);
    json_add_measured(json, "remaining_ns", is_timed, (due_us - MIN(due_us, now_us)) * NS_PER_US);
    json_add_u64(json, "holders", counters->n_holds);
    json_add_double(json, "budget_percent", (double)counters->budget_ppm / 10000);
    json_add_double(json, "part_time_percent", (double)counters->part_time_ppm / 10000);
    json_add_measured(json, "reading_ns", n_readings > 0, n_readings ? spent_ns / n_readings : 0);
    json_add_string(json, "unavailable", counter_set_unavailable(counters->set));
    describe_events(counters, json);
}
