#include "collect/profile/profile-cpus.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "model/section-cgroups.h"
#include "pmu/machine.h"

/* Room for the records of some sixty execs. */
#define TASK_RING_SIZE ((size_t)64 * 1024)
#define SAMPLE_SIZE 48U
#define BRANCH_STACK_SIZE 776U
#define SAMPLE_RING_LIMIT ((size_t)128 * 1024)
/* So that a ring outlasts a stall of the daemon. */
#define SAMPLE_RING_SECONDS 4

static void read_isolated(CpuSet *isolated) {
    static const char *const lists[] = {"/sys/devices/system/cpu/isolated", NOHZ_FULL_CPUS,
                                        "/sys/fs/cgroup/cpuset.cpus.isolated"};
    CpuSet all = {0};
    CLEANUP(cpuset_clear) CpuSet listed = {0};
    for (size_t i = 0; i < N_ELEMENTS(lists); i++) {
        if (cpuset_read(&listed, lists[i], NULL) < 0)
            continue;
        CPUSET_FOREACH(cpu, &listed) {
            if (cpuset_add(&all, cpu) < 0) {
                cpuset_clear(&all);
                return;
            }
        }
    }
    cpuset_clear(isolated);
    *isolated = all;
}

static bool uses_pmu(const SampledCpus *set) {
    return set->request.type != PERF_TYPE_SOFTWARE;
}

static bool should_exclude_guest(const SampledCpus *set) {
    return uses_pmu(set) && kvm_needs_exclude_guest(machine_kvm_pmu(NULL));
}

/* The kernel turns a clock's rate into a period once, but takes the tick to hold that of another software event. */
static uint64_t fixed_period(const SampledCpus *set) {
    CLEANUP(cpuset_clear) CpuSet tickless = {0};
    bool needs_one = !uses_pmu(set) && set->request.config != PERF_COUNT_SW_CPU_CLOCK &&
                     cpuset_read(&tickless, NOHZ_FULL_CPUS, NULL) >= 0 && cpuset_count(&tickless) > 0;
    return needs_one ? SHORTEST_SAMPLING_PERIOD : 0;
}

static bool is_common(const EventRequest *request) {
    return request->type == PERF_TYPE_HARDWARE &&
           (request->config == PERF_COUNT_HW_CPU_CYCLES || request->config == PERF_COUNT_HW_REF_CPU_CYCLES ||
            request->config == PERF_COUNT_HW_INSTRUCTIONS);
}

static int open_samples(SampledCpus *set, uint32_t cpu, Error *error) {
    EventRequest request = set->request;
    request.cpu = cpu;
    if (uses_pmu(set)) {
        SamplingPace *pace = &set->cpus[cpu].pace;
        *pace = sampling_pace_start(request.rate, is_common(&request), pace->period, clock_now_ns(CLOCK_MONOTONIC));
        request.period = pace->period;
    }
    size_t per_second = (size_t)request.rate * (SAMPLE_SIZE + (request.with_branches ? BRANCH_STACK_SIZE : 0));
    SampleRing *ring = &set->cpus[cpu].samples;
    int r = sample_ring_open(ring, set->context, request, MIN(per_second * SAMPLE_RING_SECONDS, SAMPLE_RING_LIMIT),
                             set->filling, set->userdata, error);
    if (r == 0 && (r = stack_probe_attach(&set->stacks, ring->fd)) < 0) {
        error_system(&set->no_stacks, r, "cannot attach the stack probe");
        stack_probe_stop(&set->stacks);
        return 0;
    }
    return r;
}

static int open_cpu(SampledCpus *set, uint32_t cpu, Error *error) {
    SampledCpu *rings = &set->cpus[cpu];
    if (!rings->tasks.control) {
        int r = rings->sentinel.is_open ? 0 : cpu_sentinel_open(&rings->sentinel, set->context->opener, cpu, error);
        if (r > 0)
            return error_set(error, ENODEV, "it is offline");
        if (r == 0)
            r = sample_ring_open(&rings->tasks, set->context, (EventRequest){.cpu = cpu}, TASK_RING_SIZE, set->filling,
                                 set->userdata, error);
        if (r < 0)
            return r;
        set->missed_tasks = true;
    }
    if (set->paused || cpuset_has(&set->isolated, cpu))
        sample_ring_close(&rings->samples);
    else if (!rings->samples.control)
        return open_samples(set, cpu, error);
    return 0;
}

static void close_cpu(SampledCpu *rings) {
    sample_ring_close(&rings->samples);
    sample_ring_close(&rings->tasks);
    cpu_sentinel_close(&rings->sentinel);
}

void sampled_cpus_follow(SampledCpus *set, bool thorough) {
    if (thorough) {
        read_isolated(&set->isolated);
        *set->shortfall.message = '\0';
    }
    bool is_outdated = should_exclude_guest(set) != set->request.exclude_guest;
    set->request.exclude_guest ^= is_outdated;
    set->n_sampled = 0;
    for (uint32_t cpu = 0; cpu < set->context->n_possible_cpus; cpu++) {
        SampledCpu *rings = &set->cpus[cpu];
        bool online = cpuset_has(&set->context->online, cpu);
        if (!online || (thorough && cpu_sentinel_saw_unplugging(&rings->sentinel)))
            close_cpu(rings);
        if (is_outdated)
            sample_ring_close(&rings->samples);
        if (online && (thorough || !rings->failed)) {
            Error cause;
            rings->failed = open_cpu(set, cpu, &cause) < 0;
            if (rings->failed)
                error_write(&set->shortfall, 0, "CPU %u is not sampled: %s", cpu, cause.message);
        }
        set->n_sampled += rings->samples.control != NULL;
    }
}

bool sampled_cpus_lag(const SampledCpus *set) {
    for (uint32_t cpu = 0; cpu < set->context->n_possible_cpus; cpu++)
        if (!set->cpus[cpu].failed && cpuset_has(&set->context->online, cpu) != (set->cpus[cpu].tasks.control != NULL))
            return true;
    return false;
}

static int explain(int errnum, const char *event_name, const Error *cause, Error *error) {
    const char *remedy = "";
    if (errnum == -EACCES || errnum == -EPERM)
        remedy = "; it takes CAP_PERFMON, or CAP_SYS_ADMIN where kernel.perf_event_paranoid is 3";
    else if (errnum == -ENOENT || errnum == -EOPNOTSUPP || errnum == -ENODEV)
        remedy = "; this machine lacks the event, so set `event = cpu-clock` under [profile]";
    else if (errnum == -EINVAL)
        remedy = "; the rate may be above kernel.perf_event_max_sample_rate";
    return error_set(error, errnum, "cannot sample %s: %s%s", event_name, cause->message, remedy);
}

/* Finds out on one CPU what the kernel agrees to. */
static int negotiate(SampledCpus *set, uint32_t cpu, const char *event_name, Error *error) {
    Error cause;
    int r = open_samples(set, cpu, &cause);
    if (r < 0 && set->request.with_branches) {
        if (set->request.type == PERF_TYPE_SOFTWARE)
            error_write(&set->no_branches, 0,
                        "branch stacks need a hardware event; set `event = cycles` under [profile]");
        else
            error_write(&set->no_branches, 0, "this CPU records no branch stacks, as in most virtual machines (%s)",
                        cause.message);
        set->request.with_branches = false;
        r = open_samples(set, cpu, &cause);
    }
    /* A kernel without CONFIG_CGROUP_PERF. */
    if (r == -EINVAL && set->request.with_cgroup) {
        set->request.with_cgroup = false;
        r = open_samples(set, cpu, &cause);
    }
    return r < 0 ? explain(r, event_name, &cause, error) : 0;
}

int sampled_cpus_start(SampledCpus *set, const char *event_name, Error *error) {
    const CollectContext *context = set->context;
    set->cpus = calloc(context->n_possible_cpus, sizeof *set->cpus);
    if (!set->cpus)
        return error_no_memory(error);
    read_isolated(&set->isolated);
    uint32_t first = cpuset_next(&context->online, 0);
    while (cpuset_has(&set->isolated, first))
        first = cpuset_next(&context->online, first + 1);
    if (first >= context->n_possible_cpus)
        return error_set(error, ENODEV, "every CPU is isolated");
    set->request.period = fixed_period(set);
    set->request.exclude_guest = should_exclude_guest(set);
    if (set->stack_rate &&
        stack_probe_start(&set->stacks, context, set->stack_rate, set->filling, set->userdata, &set->no_stacks) < 0)
        stack_probe_stop(&set->stacks);
    int r = negotiate(set, first, event_name, error);
    if (r < 0)
        return r;

    set->sample_layout = event_request_layout(&set->request);
    set->task_layout = event_request_layout(&(EventRequest){0});
    sampled_cpus_follow(set, false);
    set->missed_tasks = false;
    return 0;
}

void sampled_cpus_clear(SampledCpus *set) {
    for (uint32_t cpu = 0; set->cpus && cpu < set->context->n_possible_cpus; cpu++)
        close_cpu(&set->cpus[cpu]);
    stack_probe_stop(&set->stacks);
    free(set->cpus);
    cpuset_clear(&set->isolated);
    *set = (SampledCpus){0};
}

void sampled_cpus_pause(SampledCpus *set, bool paused) {
    set->paused = paused;
    for (uint32_t cpu = 0; paused && cpu < set->context->n_possible_cpus; cpu++)
        sample_ring_close(&set->cpus[cpu].samples);
    sampled_cpus_follow(set, false);
}

static bool is_paced(const SampledCpu *rings) {
    return rings->samples.control && rings->pace.period;
}

/* After a failure the old period goes on, and the samples still carry it. */
static void apply_period(const SampledCpu *rings) {
    ioctl(rings->samples.fd, PERF_EVENT_IOC_PERIOD, &rings->pace.period);
}

void sampled_cpus_steer(SampledCpus *set, const Epoch *epoch) {
    for (uint32_t cpu = 0; uses_pmu(set) && cpu < set->context->n_possible_cpus; cpu++) {
        SampledCpu *rings = &set->cpus[cpu];
        const uint64_t *usage = table_find(&epoch->tables[SECTION_CPUS], KEYS(cpu));
        /* Without the switch probe, every CPU passes for busy. */
        uint64_t busy_ns = usage ? usage[USAGE_CPU_TIME_NS] : epoch->header.covered_ns;
        uint64_t count;
        if (is_paced(rings) && sampling_pace_add_epoch(&rings->pace, busy_ns, epoch->header.covered_ns) &&
            read(rings->samples.fd, &count, sizeof count) == sizeof count && sampling_pace_judge(&rings->pace, count))
            apply_period(rings);
    }
}

static int drain_once(SampledCpus *set, PerfOrder *order) {
    int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
    RingTally of_tasks = {0};
    int r = stack_probe_drain(&set->stacks, order);
    for (SampledCpu *rings = set->cpus; r == 0 && rings < set->cpus + set->context->n_possible_cpus; rings++) {
        RingTally of_samples = {0};
        r = sample_ring_drain(&rings->samples, &set->sample_layout, order, &of_samples);
        set->n_lost_samples += of_samples.n_lost;
        if (is_paced(rings) &&
            sampling_pace_add_samples(&rings->pace, of_samples.n_samples, of_samples.was_throttled, now_ns))
            apply_period(rings);
        if (r == 0)
            r = sample_ring_drain(&rings->tasks, &set->task_layout, order, &of_tasks);
    }
    set->missed_tasks |= r < 0 || of_tasks.was_full || of_tasks.n_lost > 0;
    return r;
}

int sampled_cpus_drain(SampledCpus *set, PerfOrder *order, uint64_t *ret_complete_ns) {
    /* Whatever led to a record of the first pass was written before the second began. */
    int r = drain_once(set, order);
    *ret_complete_ns = order->latest_ns;
    return r < 0 ? r : drain_once(set, order);
}
