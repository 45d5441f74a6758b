#include "collect/counters/counters.h"

#include "base/clock.h"
#include "base/log.h"
#include "collect/cgroups/cgroups.h"
#include "collect/counters/counters-problems.h"
#include "collect/counters/counters-state.h"
#include "model/section-facts.h"

/* In a shorter epoch, the error of reading two clocks outweighs any slew. */
#define SHORTEST_SLEW_NS (50 * NS_PER_MS)

/* How fast the kernel's clock ran since the last call, against CLOCK_MONOTONIC, which NTP may slew by some percent. */
static double take_clock_ratio(Counters *counters) {
    /* Preemption between the two readings can only lower the lead, so the highest of a few is the true one. */
    int64_t now_ns = 0, lead_ns = INT64_MIN;
    for (unsigned attempt = 0; attempt < 3; attempt++) {
        int64_t raw_ns = clock_now_ns(CLOCK_MONOTONIC_RAW);
        now_ns = clock_now_ns(CLOCK_MONOTONIC);
        lead_ns = MAX(lead_ns, raw_ns - now_ns);
    }
    int64_t elapsed_ns = now_ns - counters->sampled_ns, gained_ns = lead_ns - counters->raw_lead_ns;
    counters->sampled_ns = now_ns;
    counters->raw_lead_ns = lead_ns;
    return elapsed_ns < SHORTEST_SLEW_NS ? 1 : 1 + (double)gained_ns / (double)elapsed_ns;
}

static void stop(void *state) {
    Counters *counters = state;
    sd_event_source_disable_unref(counters->duty.timer);
    sd_event_source_disable_unref(counters->pause_timer);
    counter_maps_detach(&counters->maps);
    counter_set_free(counters->set);
    cpuset_clear(&counters->spared);
    cpuset_clear(&counters->online);
    buffer_clear(&counters->shortfall);
}

static int start(void *state, CollectContext *context, Error *error) {
    Counters *counters = state;
    counters->context = context;
    int r = counters_rebuild(counters, error);
    if (r < 0)
        return r;
    take_clock_ratio(counters);
    context->counters = counters;
    return 0;
}

static bool reconfigure(void *state) {
    Counters *counters = state;
    Error error;
    counters->is_outdated = counters_rebuild(counters, &error) < 0;
    if (counters->is_outdated)
        log_warning("counters: %s", error.message);
    return true;
}

static int read_whole_cpus(CounterSet *set, CounterCells *cells, Error *error) {
    for (uint32_t cpu = 0; cpu < set->n_cpus; cpu++) {
        if (!set->cpus[cpu].is_open)
            continue;
        struct counter_cell *cell = counter_cells_add(cells, (struct counter_cell_key){.cpu = cpu});
        if (!cell)
            return error_no_memory(error);
        counter_set_read_cpu(set, cpu, cell);
    }
    return 0;
}

static int take_cells(Counters *counters, const Epoch *epoch, CounterCells *cells, Error *error) {
    const CollectContext *context = counters->context;
    if (!counters_use_probe(counters))
        return read_whole_cpus(counters->set, cells, error);
    if (!epoch_measured(epoch, SECTION_CPUS))
        return error_set(error, EAGAIN, "the switch hook, which divides the counts, did not close this epoch");

    int r = counter_maps_drain(&counters->maps, switch_probe_closed_half(context->probe), cells);
    for (size_t i = 0; i < cells->n; i++)
        if (cells->items[i].key.cgroup_id == COUNTER_CGROUP_OTHER)
            counters->overflow_ns += cells->items[i].booked.ran_ns;
    return r < 0 ? error_no_memory(error) : 0;
}

static int name_cgroup(void *cgroups, uint64_t id, Epoch *epoch, Name *ret) {
    return cgroups_name(cgroups, epoch, id, ret);
}

static int add_facts(const CounterSet *set, Epoch *epoch) {
    const char *unavailable = counter_set_unavailable(set);
    int r = unavailable ? facts_add(epoch, FACT_UNAVAILABLE "counters", unavailable) : 0;
    for (size_t i = 0; r >= 0 && i < set->plan.facts.n; i++)
        r = facts_add(epoch, set->plan.facts.items[i].name, set->plan.facts.items[i].text);
    return r;
}

static int add_counts(Counters *counters, Epoch *epoch, Error *error) {
    CLEANUP(counter_cells_clear) CounterCells cells = {0};
    Cgroups *cgroups = counters_use_probe(counters) ? counters->context->cgroups : NULL;
    CounterTally tally = {
        .set = counters->set,
        .cells = &cells,
        .clock_ratio = take_clock_ratio(counters),
        .name_cgroup = cgroups ? name_cgroup : NULL,
        .context = cgroups,
    };
    int r = take_cells(counters, epoch, &cells, error);
    /* This comes before the tally, to void what a CPU seemed to count while its events were frozen. */
    if (r >= 0)
        r = counters_follow_hotplug(counters, error);
    if (r < 0)
        return r;

    r = counters_tally(&tally, epoch);
    if (r >= 0)
        r = add_facts(counters->set, epoch);
    return r < 0 ? error_system(error, r, "cannot add the counts to the epoch") : 0;
}

static int sample(void *state, Epoch *epoch, Error *error) {
    Counters *counters = state;
    int r = add_counts(counters, epoch, error);
    counters_note_idle_cpus(counters, epoch);

    /* Which PMU a CPU belongs to, and whether SMT is on, are known only of the CPUs that are online. */
    const Plan *plan = &counters->set->plan;
    if (plan->n_pmus > 0 &&
        (!cpuset_equal(&counters->online, &counters->context->online) || plan->kvm != machine_kvm_pmu(NULL)))
        counters->is_outdated = true;
    Error cause;
    counters->is_outdated = counters->is_outdated && counters_rebuild(counters, &cause) < 0;
    if (counters->is_outdated && log_limit_allows(&counters->rebuild_log))
        log_warning("counters: cannot set them up anew, and will keep trying: %s", cause.message);
    return r;
}

const Collector counters_collector = {
    .name = "counters",
    .state_size = sizeof(Counters),
    .settings = &counters_settings,
    .services = (const OpenerService *const[]){&counters_open_service, NULL},
    .start = start,
    .reconfigure = reconfigure,
    .sample = sample,
    .sections = SECTION_BIT(SECTION_EVENTS) | SECTION_BIT(SECTION_COUNTS_BY_CGROUP) |
                SECTION_BIT(SECTION_COUNTS_BY_CPU) | SECTION_BIT(SECTION_COUNT_CELLS),
    .n_samples_to_recover = N_SWITCH_HALVES,
    .shortfall = counters_shortfall,
    .status = counters_status,
    .stop = stop,
};
