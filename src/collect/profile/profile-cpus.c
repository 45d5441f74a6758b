#include "collect/profile/profile-cpus.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

/* Room for the records of some sixty execs. */
#define TASK_RING_SIZE ((size_t)64 * 1024)
#define SAMPLE_SIZE 48U
#define BRANCH_STACK_SIZE 776U
#define SAMPLE_RING_LIMIT ((size_t)128 * 1024)
/* So that a ring outlasts a stall of the daemon. */
#define SAMPLE_RING_SECONDS 4

static void read_isolated(CpuSet *isolated) {
    static const char *const lists[] = {"/sys/devices/system/cpu/isolated", "/sys/devices/system/cpu/nohz_full",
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

static int open_samples(SampledCpus *set, uint32_t cpu, Error *error) {
    EventRequest request = set->request;
    request.cpu = cpu;
    size_t per_second = (size_t)request.rate * (SAMPLE_SIZE + (request.with_branches ? BRANCH_STACK_SIZE : 0));
    SampleRing *ring = &set->cpus[cpu].samples;
    int r = sample_ring_open(ring, set->context, request, MIN(per_second * SAMPLE_RING_SECONDS, SAMPLE_RING_LIMIT),
                             set->filling, set->userdata, error);
    if (r == 0 && set->paused)
        ioctl(ring->fd, PERF_EVENT_IOC_DISABLE, 0);
    return r;
}

static int open_cpu(SampledCpus *set, uint32_t cpu, Error *error) {
    SampledCpu *rings = &set->cpus[cpu];
    if (!rings->tasks.control) {
        int r = sample_ring_open(&rings->tasks, set->context, (EventRequest){.cpu = cpu}, TASK_RING_SIZE, set->filling,
                                 set->userdata, error);
        if (r < 0)
            return r;
        set->missed_tasks = true;
    }
    if (cpuset_has(&set->isolated, cpu))
        sample_ring_close(&rings->samples);
    else if (!rings->samples.control)
        return open_samples(set, cpu, error);
    return 0;
}

static void close_cpu(SampledCpu *rings) {
    sample_ring_close(&rings->samples);
    sample_ring_close(&rings->tasks);
}

void sampled_cpus_follow(SampledCpus *set, bool thorough) {
    if (thorough) {
        read_isolated(&set->isolated);
        *set->shortfall.message = '\0';
    }
    set->n_sampled = 0;
    for (uint32_t cpu = 0; cpu < set->context->n_possible_cpus; cpu++) {
        SampledCpu *rings = &set->cpus[cpu];
        bool online = cpuset_has(&set->context->online, cpu);
        /* Asking interrupts the CPU, so an isolated one is not asked. */
        if (!online || (thorough && rings->samples.control && !sample_ring_is_alive(&rings->tasks)))
            close_cpu(rings);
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
    free(set->cpus);
    cpuset_clear(&set->isolated);
    *set = (SampledCpus){0};
}

void sampled_cpus_pause(SampledCpus *set, bool paused) {
    set->paused = paused;
    for (uint32_t cpu = 0; cpu < set->context->n_possible_cpus; cpu++)
        if (set->cpus[cpu].samples.control)
            ioctl(set->cpus[cpu].samples.fd, paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

static int drain_once(SampledCpus *set, PerfOrder *order) {
    RingLosses of_samples = {0};
    RingLosses of_tasks = {0};
    int r = 0;
    for (SampledCpu *rings = set->cpus; r == 0 && rings < set->cpus + set->context->n_possible_cpus; rings++) {
        r = sample_ring_drain(&rings->samples, &set->sample_layout, order, &of_samples);
        if (r == 0)
            r = sample_ring_drain(&rings->tasks, &set->task_layout, order, &of_tasks);
    }
    set->n_lost_samples += of_samples.n_records;
    set->missed_tasks |= r < 0 || of_tasks.was_full || of_tasks.n_records > 0;
    return r;
}

int sampled_cpus_drain(SampledCpus *set, PerfOrder *order, uint64_t *ret_complete_ns) {
    /* Whatever led to a record of the first pass was written before the second began. */
    int r = drain_once(set, order);
    *ret_complete_ns = order->latest_ns;
    return r < 0 ? r : drain_once(set, order);
}
