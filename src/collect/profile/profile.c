/*
 * The always-on profile: each CPU is sampled at a low rate, and the samples are named while their processes exist. No
 * address in memory, and none of its content, is stored.
 *
 * The rings (profile-cpus.h) are read at each epoch, between epochs, and when a quarter full. The resolver sorts their
 * records by time, and decodes them with the code that reads perf.data.
 */
#include <sys/stat.h>

#include "collect/counters/counters.h"
#include "collect/profile/profile-cpus.h"
#include "collect/profile/profile-resolver.h"
#include "model/section-facts.h"

/*
 * The rings are also read between epochs, so that a program's files are opened while it still runs and its symbols are
 * there by the end of the epoch. Waking costs more than all that is then done, so with the default interval this is
 * once.
 */
#define TICK_NS (700 * NS_PER_MS)
/* The kernel's PROC_PID_INIT_INO. */
#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU
#define SOON_NS NS_PER_MS
#define CPU_CHECK_INTERVAL_NS (5 * NS_PER_SECOND)

enum {
    SETTING_ENABLED,
    SETTING_EVENT,
    SETTING_RATE,
    SETTING_STACK_RATE,
    SETTING_BRANCHES,
    SETTING_SYMBOL_MEMORY,
};

static int check_event(const char *text, Error *error) {
    PerfEvent event;
    return sampling_event_parse(text, &event, error);
}

static const Setting settings[] = {
    [SETTING_ENABLED] = {"enabled", SETTING_BOOL, "yes", .help = "Whether to sample which functions run."},
    [SETTING_EVENT] = {"event", SETTING_TEXT, "cpu-clock", .check = check_event,
                       .help = "The event to sample. Unlike cpu-clock, one such as cycles takes a hardware counter."},
    [SETTING_RATE] = {"rate", SETTING_NUMBER, "19", .minimum = 1, .maximum = SAMPLING_RATE_LIMIT,
                      .help = "Samples a second on each busy CPU. A prime keeps out of step with periodic work."},
    [SETTING_STACK_RATE] =
        {"stack_rate", SETTING_NUMBER, "200", .maximum = STACK_RATE_LIMIT,
         .help = "Of how many samples a second, on the whole host, the call stack is taken. 0 means none."},
    [SETTING_BRANCHES] = {"branches", SETTING_BOOL, "no",
                          .help =
                              "Whether to record branch stacks. They need a hardware event and a CPU that has them."},
    [SETTING_SYMBOL_MEMORY] = {"symbol_memory", SETTING_SIZE, "32M", .minimum = 1 << 20, .maximum = 1 << 30,
                               .help = "The most memory for the symbols of the kernel and of sampled programs."},
};
static const SettingsSection section = {"profile", settings, N_ELEMENTS(settings)};

/* The settings that the events were opened by. */
typedef struct SamplingPlan {
    char event[32];
    uint32_t rate; /* 0 if sampling is turned off */
    uint32_t stack_rate;
    bool branches;
} SamplingPlan;

typedef struct Profiler {
    SamplingPlan plan;
    Dispatcher dispatcher;
    SampledCpus cpus;
    Resolver resolver;
    sd_event_source *timer;
    Counters *counters; /* if it shares the PMU with them */
    int64_t next_cpu_check_ns;
    bool sees_all_processes;
    /* Of the epoch being made. */
    int result;
    Error cause;
    bool ran_throughout;
    int64_t ran_ns;
    int64_t counted_until_ns;
    uint64_t n_lost_ever;
} Profiler;

static void run(Profiler *profiler, bool may_call_opener) {
    profiler->dispatcher.on_hold = !may_call_opener;
    profiler->dispatcher.turned_away = false;
    resolver_receive(&profiler->resolver);
    uint64_t complete_ns;
    if (sampled_cpus_drain(&profiler->cpus, &profiler->resolver.order, &complete_ns) < 0)
        profiler->result = error_no_memory(&profiler->cause);
    int r = resolver_run(&profiler->resolver, complete_ns, profiler->cpus.missed_tasks, &profiler->cause);
    profiler->cpus.missed_tasks = false;
    profiler->result = MIN(profiler->result, r);
}

static void tick_after(Profiler *profiler, int64_t delay_ns) {
    sd_event_source_set_time_relative(profiler->timer, (uint64_t)(delay_ns / NS_PER_US));
    sd_event_source_set_enabled(profiler->timer, SD_EVENT_ONESHOT);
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
    Profiler *profiler = userdata;
    run(profiler, true);
    bool thorough = profiler->resolver.symbols.now_ns >= profiler->next_cpu_check_ns;
    if (thorough)
        profiler->next_cpu_check_ns = profiler->resolver.symbols.now_ns + CPU_CHECK_INTERVAL_NS;
    sampled_cpus_follow(&profiler->cpus, thorough);
    tick_after(profiler, TICK_NS);
    return 0;
}

static void count_running_time(Profiler *profiler) {
    int64_t now_ns = clock_now_ns(CLOCK_BOOTTIME);
    if (!profiler->cpus.paused)
        profiler->ran_ns += now_ns - profiler->counted_until_ns;
    profiler->counted_until_ns = now_ns;
}

static void on_pause(void *context, bool paused) {
    Profiler *profiler = context;
    count_running_time(profiler);
    profiler->ran_throughout &= !paused;
    run(profiler, true);
    sampled_cpus_pause(&profiler->cpus, paused);
}

static void stop(void *state) {
    Profiler *profiler = state;
    counters_share_pmu(profiler->counters, NULL);
    sd_event_source_disable_unref(profiler->timer);
    resolver_clear(&profiler->resolver);
    sampled_cpus_clear(&profiler->cpus);
}

static SamplingPlan plan_of(const SettingsBlock *block) {
    SamplingPlan plan = {.stack_rate = (uint32_t)setting_number(block, SETTING_STACK_RATE),
                         .branches = setting_number(block, SETTING_BRANCHES)};
    if (setting_number(block, SETTING_ENABLED))
        plan.rate = (uint32_t)setting_number(block, SETTING_RATE);
    snprintf(plan.event, sizeof plan.event, "%s", setting_text(block, SETTING_EVENT));
    return plan;
}

static bool reconfigure(void *state) {
    Profiler *profiler = state;
    const SettingsBlock *block = settings_block(profiler->cpus.context->settings, &section);
    profiler->resolver.symbols.budget = (size_t)setting_number(block, SETTING_SYMBOL_MEMORY);
    live_symbols_forget_files(&profiler->resolver.symbols, &profiler->resolver.tasks.known.dsos);

    SamplingPlan plan = plan_of(block);
    return plan.rate == profiler->plan.rate && plan.stack_rate == profiler->plan.stack_rate &&
           plan.branches == profiler->plan.branches && strcmp(plan.event, profiler->plan.event) == 0;
}

static int start(void *state, CollectContext *context, Error *error) {
    Profiler *profiler = state;
    const SettingsBlock *block = settings_block(context->settings, &section);
    profiler->plan = plan_of(block);
    if (profiler->plan.rate == 0)
        return error_set(error, ECANCELED, "it is turned off by `enabled = no` under [profile]");
    PerfEvent event;
    int r = sampling_event_parse(profiler->plan.event, &event, error);
    if (r < 0)
        return r;

    struct stat namespace;
    profiler->sees_all_processes =
        stat("/proc/self/ns/pid", &namespace) < 0 || namespace.st_ino == INITIAL_PID_NAMESPACE;
    EventRequest request = {.type = event.type,
                            .config = event.config,
                            .rate = profiler->plan.rate,
                            .with_branches = profiler->plan.branches};
    request.with_cgroup = cgroups_are_v2(context->cgroups) && perf_event_controller_is_on_v2();
    profiler->dispatcher = (Dispatcher){context, &profile_reader_service, on_readable, profiler};
    profiler->cpus = (SampledCpus){context, request, on_readable, profiler, profiler->plan.stack_rate};
    profiler->resolver = (Resolver){&profiler->cpus.sample_layout, event.name, context->cgroups};
    profiler->resolver.tasks.dispatcher = profiler->resolver.symbols.dispatcher = &profiler->dispatcher;
    profiler->resolver.symbols.budget = (size_t)setting_number(block, SETTING_SYMBOL_MEMORY);
    r = sampled_cpus_start(&profiler->cpus, event.name, error);
    if (r < 0)
        return r;
    profiler->resolver.symbols.with_rules = profiler->cpus.stacks.ring;
    r = sd_event_add_time_relative(context->event, &profiler->timer, CLOCK_MONOTONIC, 0, SOON_NS / NS_PER_US, on_tick,
                                   profiler);
    if (r < 0)
        return error_system(error, r, "cannot set a timer");

    profiler->counted_until_ns = clock_now_ns(CLOCK_BOOTTIME);
    if (event.type != PERF_TYPE_SOFTWARE)
        profiler->counters = context->counters;
    CounterAttributes sampled = {.type = event.type, .config = {event.config}, .exclude_guest = true};
    counters_share_pmu(profiler->counters, &(PmuSharer){sampled, on_pause, profiler});
    return 0;
}

static int note_coverage(Profiler *profiler, Epoch *epoch, Error *error) {
    count_running_time(profiler);
    uint64_t covered_ns =
        MIN(epoch->header.covered_ns, profiler->ran_throughout ? UINT64_MAX : (uint64_t)profiler->ran_ns);
    profiler->ran_throughout = !profiler->cpus.paused;
    profiler->ran_ns = 0;
    if (covered_ns == 0)
        return error_set(error, ECANCELED, "the PMU is lent out; `perfcmpctl counters resume` takes it back");

    epoch->tables[SECTION_PROFILE].covered_ns = covered_ns;
    if (profiler->cpus.request.with_branches)
        epoch->tables[SECTION_BRANCHES].covered_ns = covered_ns;
    if (profiler->cpus.stacks.ring)
        epoch->tables[SECTION_STACKS].covered_ns = covered_ns;
    const char *no_branches = profiler->cpus.no_branches.message;
    const char *no_stacks = profiler->plan.stack_rate ? profiler->cpus.no_stacks.message
                                                      : "they are turned off by `stack_rate = 0` under [profile]";
    if ((*no_branches && facts_add(epoch, FACT_UNAVAILABLE BRANCHES_SOURCE, no_branches) < 0) ||
        (*no_stacks && facts_add(epoch, FACT_UNAVAILABLE STACKS_SOURCE, no_stacks) < 0))
        return error_no_memory(error);
    return 0;
}

static int sample(void *state, Epoch *epoch, Error *error) {
    Profiler *profiler = state;
    run(profiler, false);
    sampled_cpus_steer(&profiler->cpus, epoch);
    if (resolver_deliver(&profiler->resolver, epoch, profiler->cpus.n_lost_samples) < 0)
        profiler->result = error_no_memory(&profiler->cause);
    profiler->n_lost_ever += profiler->cpus.n_lost_samples;
    profiler->cpus.n_lost_samples = 0;

    /* With short epochs the timer would otherwise never expire. */
    bool check_is_overdue = profiler->resolver.symbols.now_ns >= profiler->next_cpu_check_ns + NS_PER_SECOND;
    bool has_work = profiler->dispatcher.turned_away || check_is_overdue || sampled_cpus_lag(&profiler->cpus);
    tick_after(profiler, has_work ? SOON_NS : TICK_NS);

    int r = note_coverage(profiler, epoch, error);
    if (profiler->result < 0)
        r = error_set(error, profiler->result, "%s", profiler->cause.message);
    profiler->result = 0;
    return r;
}

static const char *shortfall(void *state) {
    const Profiler *profiler = state;
    const LiveSymbols *symbols = &profiler->resolver.symbols;
    if (*profiler->cpus.shortfall.message)
        return profiler->cpus.shortfall.message;
    if (!profiler->sees_all_processes)
        return "in a PID namespace, processes outside it are [unknown]; run it in the host's, as hostPID does for a pod";
    if (*profiler->cpus.no_branches.message)
        return profiler->cpus.no_branches.message;
    if (*profiler->cpus.no_stacks.message)
        return profiler->cpus.no_stacks.message;
    if (symbols->n_over_budget > 0)
        return "some programs' symbols do not fit; raise `symbol_memory` under [profile]";
    if (symbols->kernel_result < 0)
        return "the kernel's symbols cannot be read; /proc/kallsyms must be opened with CAP_SYSLOG, and kernel.kptr_restrict be below 2";
    return NULL;
}

static void status(void *state, JsonWriter *details) {
    const Profiler *profiler = state;
    const Resolver *resolver = &profiler->resolver;
    json_add_string(details, "event", resolver->event_name);
    json_add_u64(details, "rate", profiler->plan.rate);
    json_add_u64(details, "sampled_cpus", profiler->cpus.n_sampled);
    json_add_u64(details, "samples", resolver->n_samples);
    json_add_u64(details, "lost_samples", profiler->n_lost_ever);
    json_add_u64(details, "unnamed_samples", resolver->n_unnamed);
    json_add_u64(details, "stacks", resolver->n_stacks);
    json_add_u64(details, "cut_stacks", resolver->n_cut_stacks);
    json_add_u64(details, "task_overflows", resolver->n_restarts);
    json_add_u64(details, "readers", profiler->dispatcher.n_started);
    json_add_u64(details, "unread_files", resolver->symbols.n_unread);
    json_add_u64(details, "symbol_bytes", resolver->symbols.n_bytes);
}

const Collector profile_collector = {
    .name = "profile",
    .state_size = sizeof(Profiler),
    .settings = &section,
    .services =
        (const OpenerService *const[]){&profile_event_service, &profile_reader_service, &stack_probe_service, NULL},
    .start = start,
    .reconfigure = reconfigure,
    .sample = sample,
    .sections = PROFILE_SECTIONS,
    .n_samples_to_recover = 1,
    .shortfall = shortfall,
    .status = status,
    .stop = stop,
};
