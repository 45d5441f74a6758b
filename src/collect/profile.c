#include "collect/profile.h"

#include "collect/profile-events.h"
#include "collect/profile-reader.h"
#include "collect/profile-sampler.h"
#include "model/section-profile.h"

enum {
    SETTING_ENABLED,
    SETTING_EVENT,
    SETTING_RATE,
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
    [SETTING_BRANCHES] = {"branches", SETTING_BOOL, "no",
                          .help =
                              "Whether to record branch stacks. They need a hardware event and a CPU that has them."},
    [SETTING_SYMBOL_MEMORY] = {"symbol_memory", SETTING_SIZE, "32M", .minimum = 1 << 20, .maximum = 1 << 30,
                               .help = "The most memory for the symbols of the kernel and of sampled programs."},
};
static const SettingsSection section = {"profile", settings, N_ELEMENTS(settings)};

typedef struct Profiler {
    const CollectContext *context;
    SamplingPlan plan;
    ProfileSampler *sampler; /* NULL if a reload stopped it, and then these say why: */
    int result;
    Error cause;
} Profiler;

static int configure(Profiler *profiler, Error *error) {
    const SettingsBlock *block = settings_block(profiler->context->settings, &section);
    SamplingPlan plan = {.rate = (uint32_t)setting_number(block, SETTING_RATE),
                         .branches = setting_number(block, SETTING_BRANCHES)};
    snprintf(plan.event, sizeof plan.event, "%s", setting_text(block, SETTING_EVENT));
    bool enabled = setting_number(block, SETTING_ENABLED);
    if (!enabled || plan.rate != profiler->plan.rate || plan.branches != profiler->plan.branches ||
        strcmp(plan.event, profiler->plan.event) != 0)
        profiler->sampler = profile_sampler_free(profiler->sampler);
    profiler->plan = plan;
    if (!enabled)
        return error_set(error, ECANCELED, "it is turned off by `enabled = no` under [profile]");

    int r = profiler->sampler ? 0 : profile_sampler_start(profiler->context, &plan, &profiler->sampler, error);
    if (r == 0)
        profile_sampler_renew_symbols(profiler->sampler, (size_t)setting_number(block, SETTING_SYMBOL_MEMORY));
    return r;
}

static int start(CollectContext *context, void **ret_state, Error *error) {
    AUTO_FREE Profiler *profiler = calloc(1, sizeof *profiler);
    if (!profiler)
        return error_no_memory(error);
    profiler->context = context;
    int r = configure(profiler, error);
    if (r == 0)
        *ret_state = TAKE_PTR(profiler);
    return r;
}

/* A failure is told by every epoch from now on. */
static int reconfigure(void *state, Error *error) {
    (void)error;
    Profiler *profiler = state;
    profiler->result = configure(profiler, &profiler->cause);
    return 0;
}

static int sample(void *state, Epoch *epoch, Error *error) {
    Profiler *profiler = state;
    if (!profiler->sampler)
        return error_set(error, profiler->result, "%s", profiler->cause.message);
    return profile_sampler_sample(profiler->sampler, epoch, error);
}

static const char *shortfall(void *state) {
    const Profiler *profiler = state;
    return profiler->sampler ? profile_sampler_shortfall(profiler->sampler) : NULL;
}

static void status(void *state, JsonWriter *details) {
    const Profiler *profiler = state;
    if (profiler->sampler)
        profile_sampler_status(profiler->sampler, details);
}

static void stop(void *state) {
    Profiler *profiler = state;
    profile_sampler_free(profiler->sampler);
    free(profiler);
}

const Collector profile_collector = {
    .name = "profile",
    .settings = &section,
    .services = (const OpenerService *const[]){&profile_event_service, &profile_reader_service, NULL},
    .start = start,
    .reconfigure = reconfigure,
    .sample = sample,
    .sections = PROFILE_SECTIONS,
    .n_samples_to_recover = 1,
    .shortfall = shortfall,
    .status = status,
    .stop = stop,
};
