#include "collect/profile/profile-events.h"

#include <sys/syscall.h>
#include <time.h>

#include "collect/profile/profile-pace.h"
#include "decode/perfdata/profile-tally.h"

int sampling_event_parse(const char *name, PerfEvent *ret, Error *error) {
    if (perf_generic_event(name, ret))
        return 0;
    size_t n_digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (n_digits == 0 || n_digits > 16 || name[1 + n_digits])
        return error_set(error, EINVAL,
                         "`%s` is no event to sample; use cpu-clock, cycles, instructions, or rNNN for a raw one",
                         name);
    *ret = (PerfEvent){.type = PERF_TYPE_RAW, .config = strtoull(name + 1, NULL, 16), .name = name};
    return 0;
}

PerfEvent event_request_layout(const EventRequest *request) {
    if (request->rate == 0)
        return (PerfEvent){.type = PERF_TYPE_SOFTWARE,
                           .config = PERF_COUNT_SW_DUMMY,
                           .sample_type = PERF_SAMPLE_TIME,
                           .sample_id_all = true};
    PerfEvent event = {.type = request->type, .config = request->config, .sample_id_all = true};
    event.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    /* Asked to record its period, a software event without `freq` ignores it and samples every time. */
    if (request->type == PERF_TYPE_SOFTWARE && request->period)
        event.period = request->period;
    else
        event.sample_type |= PERF_SAMPLE_PERIOD;
    if (request->with_cgroup)
        event.sample_type |= PERF_SAMPLE_CGROUP;
    if (request->with_branches) {
        event.sample_type |= PERF_SAMPLE_BRANCH_STACK;
        event.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
    }
    return event;
}

static int serve(OpenerCall *call, Error *error) {
    const EventRequest *request = call->request;
    PerfEvent layout = event_request_layout(request);
    if (request->rate > SAMPLING_RATE_LIMIT || request->cpu > INT32_MAX ||
        (request->period && request->period < SHORTEST_SAMPLING_PERIOD) ||
        (layout.type != PERF_TYPE_HARDWARE && layout.type != PERF_TYPE_SOFTWARE && layout.type != PERF_TYPE_RAW))
        return error_set(error, EINVAL, "that is no event to sample");

    bool follows_tasks = request->rate == 0;
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = layout.type,
        .config = layout.config,
        .sample_type = layout.sample_type,
        .branch_sample_type = layout.branch_sample_type,
        .sample_id_all = true,
        .freq = !follows_tasks && !request->period,
        .sample_period = request->period ?: request->rate,
        .exclude_guest = request->exclude_guest != 0,
        /* Hardware drivers refuse this, and count little while a CPU idles. */
        .exclude_idle = layout.type == PERF_TYPE_SOFTWARE && !follows_tasks,
        .comm = follows_tasks,
        .comm_exec = follows_tasks,
        .task = follows_tasks,
        .mmap = follows_tasks,
        .mmap2 = follows_tasks,
        .ksymbol = follows_tasks,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .watermark = true,
        .wakeup_watermark = request->wakeup_bytes,
    };
    int r =
        opener_pass(call, (int)syscall(SYS_perf_event_open, &attr, -1, (int)request->cpu, -1, PERF_FLAG_FD_CLOEXEC));
    return r < 0 ? error_system(error, r, "perf_event_open") : 0;
}

const OpenerService profile_event_service = {.request_size = sizeof(EventRequest), .serve = serve};
