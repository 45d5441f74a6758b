#include "collect/profile-sampler.h"

#include "collect/counters.h"
#include "collect/profile-cpus.h"
#include "collect/profile-resolver.h"
#include "model/section-facts.h"

/*
 * The rings are also read between epochs, so that a program's files are opened while it still runs and its symbols are
 * there by the end of the epoch. Waking costs more than all that is then done, so with the default interval this is
 * once.
 */
#define TICK_NS (700 * NS_PER_MS)
#define SOON_NS NS_PER_MS
#define CPU_CHECK_INTERVAL_NS (5 * NS_PER_SECOND)

struct ProfileSampler {
    SamplingPlan plan;
    Dispatcher dispatcher;
    SampledCpus cpus;
    Resolver resolver;
    sd_event_source *timer;
    Counters *counters; /* if it shares the PMU with them */
    int64_t next_cpu_check_ns;
    /* Of the epoch being made. */
    int result;
    Error cause;
    bool ran_throughout;
    int64_t ran_ns;
    int64_t counted_until_ns;
    uint64_t n_lost_ever;
};

static void run(ProfileSampler *sampler, bool may_call_opener) {
    sampler->dispatcher.on_hold = !may_call_opener;
    sampler->dispatcher.turned_away = false;
    resolver_receive(&sampler->resolver);
    uint64_t complete_ns;
    if (sampled_cpus_drain(&sampler->cpus, &sampler->resolver.order, &complete_ns) < 0)
        sampler->result = error_no_memory(&sampler->cause);
    int r = resolver_run(&sampler->resolver, complete_ns, sampler->cpus.missed_tasks, &sampler->cause);
    sampler->cpus.missed_tasks = false;
    sampler->result = MIN(sampler->result, r);
}

static void tick_after(ProfileSampler *sampler, int64_t delay_ns) {
    sd_event_source_set_time_relative(sampler->timer, (uint64_t)(delay_ns / NS_PER_US));
    sd_event_source_set_enabled(sampler->timer, SD_EVENT_ONESHOT);
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    (void)source;
    (void)fd;
    (void)events;
    run(userdata, true);
    return 0;
}

static int on_tick(sd_event_source *source, uint64_t due_us, void *userdata) {
    (void)source;
    (void)due_us;
    ProfileSampler *sampler = userdata;
    run(sampler, true);
    bool thorough = sampler->resolver.symbols.now_ns >= sampler->next_cpu_check_ns;
    if (thorough)
        sampler->next_cpu_check_ns = sampler->resolver.symbols.now_ns + CPU_CHECK_INTERVAL_NS;
    sampled_cpus_follow(&sampler->cpus, thorough);
    tick_after(sampler, TICK_NS);
    return 0;
}

static void count_running_time(ProfileSampler *sampler) {
    int64_t now_ns = clock_now_ns(CLOCK_BOOTTIME);
    if (!sampler->cpus.paused)
        sampler->ran_ns += now_ns - sampler->counted_until_ns;
    sampler->counted_until_ns = now_ns;
}

static void on_pause(void *context, bool paused) {
    ProfileSampler *sampler = context;
    count_running_time(sampler);
    sampler->ran_throughout &= !paused;
    sampled_cpus_pause(&sampler->cpus, paused);
}

ProfileSampler *profile_sampler_free(ProfileSampler *sampler) {
    if (!sampler)
        return NULL;
    counters_on_pause(sampler->counters, NULL, NULL);
    sd_event_source_disable_unref(sampler->timer);
    resolver_clear(&sampler->resolver);
    sampled_cpus_clear(&sampler->cpus);
    free(sampler);
    return NULL;
}
DEFINE_CLEANUP(ProfileSampler *, profile_sampler_free);

int profile_sampler_start(const CollectContext *context, const SamplingPlan *plan, ProfileSampler **ret, Error *error) {
    CLEANUP(profile_sampler_freep) ProfileSampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return error_no_memory(error);
    sampler->plan = *plan;
    PerfEvent event;
    int r = sampling_event_parse(sampler->plan.event, &event, error);
    if (r < 0)
        return r;

    Cgroups *cgroups = context->peer(context->daemon, &cgroups_collector);
    EventRequest request = {
        .type = event.type, .config = event.config, .rate = plan->rate, .with_branches = plan->branches};
    request.with_cgroup = cgroups && perf_event_controller_is_on_v2();
    sampler->dispatcher = (Dispatcher){context, on_readable, sampler};
    sampler->cpus = (SampledCpus){context, request, on_readable, sampler};
    sampler->resolver = (Resolver){&sampler->cpus.sample_layout, event.name, cgroups};
    sampler->resolver.tasks.dispatcher = sampler->resolver.symbols.dispatcher = &sampler->dispatcher;
    r = sampled_cpus_start(&sampler->cpus, event.name, error);
    if (r < 0)
        return r;
    r = sd_event_add_time_relative(context->event, &sampler->timer, CLOCK_MONOTONIC, 0, SOON_NS / NS_PER_US, on_tick,
                                   sampler);
    if (r < 0)
        return error_system(error, r, "cannot set a timer");

    sampler->counted_until_ns = clock_now_ns(CLOCK_BOOTTIME);
    if (event.type != PERF_TYPE_SOFTWARE)
        sampler->counters = context->peer(context->daemon, &counters_collector);
    counters_on_pause(sampler->counters, on_pause, sampler);
    *ret = TAKE_PTR(sampler);
    return 0;
}

void profile_sampler_renew_symbols(ProfileSampler *sampler, size_t budget) {
    sampler->resolver.symbols.budget = budget;
    live_symbols_forget_files(&sampler->resolver.symbols, &sampler->resolver.tasks.known.dsos);
}

static int note_coverage(ProfileSampler *sampler, Epoch *epoch, Error *error) {
    count_running_time(sampler);
    uint64_t covered_ns =
        MIN(epoch->header.covered_ns, sampler->ran_throughout ? UINT64_MAX : (uint64_t)sampler->ran_ns);
    sampler->ran_throughout = !sampler->cpus.paused;
    sampler->ran_ns = 0;
    if (covered_ns == 0)
        return error_set(error, ECANCELED, "the PMU is lent out; `perfcmpctl counters resume` takes it back");

    epoch->tables[SECTION_PROFILE].covered_ns = covered_ns;
    if (sampler->cpus.request.with_branches)
        epoch->tables[SECTION_BRANCHES].covered_ns = covered_ns;
    const char *no_branches = sampler->cpus.no_branches.message;
    return *no_branches && facts_add(epoch, FACT_UNAVAILABLE BRANCHES_SOURCE, no_branches) < 0 ? error_no_memory(error)
                                                                                               : 0;
}

int profile_sampler_sample(ProfileSampler *sampler, Epoch *epoch, Error *error) {
    run(sampler, false);
    if (resolver_deliver(&sampler->resolver, epoch, sampler->cpus.n_lost_samples) < 0)
        sampler->result = error_no_memory(&sampler->cause);
    sampler->n_lost_ever += sampler->cpus.n_lost_samples;
    sampler->cpus.n_lost_samples = 0;

    /* With short epochs the timer would otherwise never expire. */
    bool check_is_overdue = sampler->resolver.symbols.now_ns >= sampler->next_cpu_check_ns + NS_PER_SECOND;
    bool has_work = sampler->dispatcher.turned_away || check_is_overdue || sampled_cpus_lag(&sampler->cpus);
    tick_after(sampler, has_work ? SOON_NS : TICK_NS);

    int r = note_coverage(sampler, epoch, error);
    if (sampler->result < 0)
        r = error_set(error, sampler->result, "%s", sampler->cause.message);
    sampler->result = 0;
    return r;
}

const char *profile_sampler_shortfall(const ProfileSampler *sampler) {
    const LiveSymbols *symbols = &sampler->resolver.symbols;
    if (*sampler->cpus.shortfall.message)
        return sampler->cpus.shortfall.message;
    if (*sampler->cpus.no_branches.message)
        return sampler->cpus.no_branches.message;
    if (symbols->n_over_budget > 0)
        return "some programs' symbols do not fit; raise `symbol_memory` under [profile]";
    if (symbols->kernel_result < 0)
        return "the kernel's symbols cannot be read; /proc/kallsyms must be opened with CAP_SYSLOG, and kernel.kptr_restrict be below 2";
    return NULL;
}

void profile_sampler_status(const ProfileSampler *sampler, JsonWriter *details) {
    const Resolver *resolver = &sampler->resolver;
    json_add_string(details, "event", resolver->event_name);
    json_add_u64(details, "rate", sampler->plan.rate);
    json_add_u64(details, "sampled_cpus", sampler->cpus.n_sampled);
    json_add_u64(details, "samples", resolver->n_samples);
    json_add_u64(details, "lost_samples", sampler->n_lost_ever);
    json_add_u64(details, "unnamed_samples", resolver->n_unnamed);
    json_add_u64(details, "task_overflows", resolver->n_restarts);
    json_add_u64(details, "readers", sampler->dispatcher.n_started);
    json_add_u64(details, "unread_files", resolver->symbols.n_unread);
    json_add_u64(details, "symbol_bytes", resolver->symbols.n_bytes);
}
