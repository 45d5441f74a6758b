#include "collect/counters/counters-problems.h"

#include <string.h>

static const char no_pmu[] = "this machine has no PMU, as in most virtual machines; software events such as "
                             "page-faults can still be listed under `events` in [counters]";

static const char *refusal_text(int errnum) {
    switch (errnum) {
    case -COUNTER_LENT_OUT:
        return "the PMU is lent out";
    case -COUNTER_NO_STOPWATCH:
        return "this kernel's cpu-clock and task-clock lose time, so counts could not be scaled; update the kernel";
    case -COUNTER_TAKEN_BY_PROFILE:
        return "its group never runs, as the profile's hardware event leaves too few counters; set "
               "`event = cpu-clock` under [profile], then reload";
    case EACCES:
    case EPERM:
        return "permission denied; start perfcmpd as root, or with CAP_PERFMON (CAP_SYS_ADMIN where "
               "kernel.perf_event_paranoid is 3 or more)";
    case ENOENT:
    case EOPNOTSUPP:
        return "not supported by this CPU, hypervisor or kernel";
    case ENODEV:
        return "no such device: the CPU is offline or lacks this event";
    case EINVAL:
    case ENOSPC:
        return "refused by the kernel: the encoding is invalid here, or the group has more events than the PMU has "
               "counters";
    case EBUSY:
        return "its group never runs, as pinned events hold too many counters; free one with "
               "`sysctl kernel.nmi_watchdog=0`, then reload";
    case E2BIG:
        return "over the limit of 48 counters for each CPU; list fewer events or metrics";
    case EPROTOTYPE:
        return "only events of the core PMUs and of the kernel itself can be counted";
    case EMFILE:
        return "too many open files; raise the limit (LimitNOFILE=)";
    case ENOSYS:
        return "this kernel or container offers no perf_event_open";
    default:
        return strerror(errnum);
    }
}

const char *counter_problem(const CounterSet *set, size_t group, size_t member) {
    int errnum = ENODEV;
    for (uint32_t cpu = 0; cpu < set->n_cpus; cpu++) {
        int slot = set->cpus[cpu].placements[group].slots[member];
        if (slot >= 0)
            return set->groups[group].is_dead[member]
                       ? "dead: it reads 0 while the CPUs work, so this CPU or hypervisor does not count it"
                       : NULL;
        if (errnum == ENODEV)
            errnum = -slot;
    }
    return refusal_text(errnum);
}

bool counter_group_is_paused(const CounterSet *set, size_t group) {
    return set->is_lent_out && set->plan.groups[group].pmu;
}

const char *counter_set_unavailable(const CounterSet *set) {
    for (size_t g = 0; g < set->plan.n_groups; g++)
        for (size_t member = 0; member < set->plan.groups[g].n_events; member++)
            if (counter_group_is_paused(set, g) || !counter_problem(set, g, member))
                return NULL;
    if (set->plan.n_groups > 0)
        return counter_problem(set, 0, 0);
    if (set->plan.n_pmus == 0)
        return no_pmu;
    return set->plan.skipped.n ? set->plan.skipped.items[0].text : "[counters] lists no event";
}

/* Collects neighbours that have the same problem into one clause: `a, b: problem; c: another`. */
typedef struct Clauses {
    Buffer *text;
    const char *open_problem;
    int result;
} Clauses;

static void clauses_close(Clauses *clauses) {
    if (clauses->open_problem && clauses->result >= 0)
        clauses->result = buffer_printf(clauses->text, ": %s", clauses->open_problem);
    clauses->open_problem = NULL;
}

static void clauses_add(Clauses *clauses, const char *subject, const char *cpus, const char *problem) {
    if (clauses->open_problem && strcmp(clauses->open_problem, problem) != 0)
        clauses_close(clauses);
    const char *separator = clauses->open_problem ? ", " : clauses->text->size ? ". " : "";
    if (clauses->result >= 0)
        clauses->result =
            buffer_printf(clauses->text, "%s%s%s%s", separator, subject, cpus ? " on CPU " : "", cpus ? cpus : "");
    clauses->open_problem = problem;
}

static int add_refusing_cpus(Clauses *clauses, const CounterSet *set, const CpuSet *online, const CpuSet *spared,
                             size_t g, size_t member) {
    CLEANUP(cpuset_clear) CpuSet refusing = {0};
    int errnum = 0;
    for (uint32_t cpu = 0; cpu < set->n_cpus; cpu++) {
        const Placement *placement = &set->cpus[cpu].placements[g];
        if (!placement->is_wanted || placement->slots[member] >= 0 || !cpuset_has(online, cpu) ||
            cpuset_has(spared, cpu))
            continue;
        errnum = -placement->slots[member];
        if (cpuset_add(&refusing, cpu) < 0)
            return -ENOMEM;
    }
    if (errnum == 0)
        return 0;

    AUTO_FREE char *cpus = cpuset_format(&refusing);
    if (!cpus)
        return -ENOMEM;
    clauses_add(clauses, set->plan.groups[g].events[member].name, cpus, refusal_text(errnum));
    return 0;
}

int counter_set_describe_problems(const CounterSet *set, const CpuSet *online, const CpuSet *spared, Buffer *text) {
    Clauses clauses = {.text = text};
    for (size_t g = 0; g < set->plan.n_groups; g++)
        for (size_t member = 0; !counter_group_is_paused(set, g) && member < set->plan.groups[g].n_events; member++) {
            const char *problem = counter_problem(set, g, member);
            if (problem)
                clauses_add(&clauses, set->plan.groups[g].events[member].name, NULL, problem);
            else if (add_refusing_cpus(&clauses, set, online, spared, g, member) < 0)
                return -ENOMEM;
        }
    for (size_t i = 0; i < set->plan.skipped.n; i++)
        clauses_add(&clauses, set->plan.skipped.items[i].name, NULL, set->plan.skipped.items[i].text);
    if (set->plan.n_pmus == 0 && set->plan.skipped.n == 0)
        clauses_add(&clauses, "hardware events", NULL, no_pmu);
    clauses_close(&clauses);
    return clauses.result;
}
