/*
 * Each load goes through a few trials on each kind of core. A trial is a run between two epochs that are closed for it.
 * One of a count has an event open on the load's thread: just one, as a small virtual machine has no more to spare.
 * That of topdown has none, as it may need every counter.
 *
 * A trial goes on, for a limited time, while the daemon has counted too little of it to judge by: a part-time
 * group's turns lie far apart on a large host.
 */
#include "perfcmpctl/check/check-run.h"

#include <math.h>
#include <sched.h>
#include <signal.h>

#include "perfcmpctl/check/load-cgroups.h"
#include "perfcmpctl/check/load-process.h"
#include "perfcmpctl/check/thread-event.h"
#include "perfcmpctl/commands/mark-call.h"
#include "perfcmpctl/source.h"
#include "report/check/check-window.h"
#include "report/check/check-write.h"

#define TIME_LIMIT_NS (45 * NS_PER_SECOND)
#define TRIAL_LIMIT_NS (10 * NS_PER_SECOND)
#define FIRST_ROUND_NS (250 * NS_PER_MS)
#define TRIALS_PER_LOAD 5

typedef struct Checker {
    Invocation *invocation;
    Check *check;
    History *history;
    Machine machine;
    LoadCgroups cgroups;
    CheckWindow survey; /* tells what the daemon counts */
    int64_t deadline_ns;
    size_t n_loads_left; /* with the current one */

    /* What is being checked. */
    const Pmu *pmu;
    const Load *load;
    LoadProcess process;
} Checker;

typedef struct Trial {
    CountFinding *count;
    int event_fd;
    TopdownFinding *topdown; /* instead of those two */
    LoadWork work;
} Trial;

static void checker_clear(Checker *checker) {
    load_process_stop(&checker->process);
    load_cgroups_close(&checker->cgroups);
    check_window_close(&checker->survey);
    machine_close(&checker->machine);
}

static int require_running_counters(Invocation *invocation, Error *error) {
    AUTO_JSON json_object *reply = NULL;
    int r = source_call(invocation, "io.perfcmp.Counters.GetState", NULL, &reply, error);
    if (r < 0)
        return r;
    json_object *state = json_member(reply, "state", json_type_object);
    const char *unavailable = json_member_string(state, "unavailable");
    if (json_member_is_true(state, "paused"))
        return error_set(error, EBUSY, "the daemon's counters are paused %s",
                         json_member_is_true(state, "standing_pause") ? "(`perfcmpctl counters resume` ends that)"
                                                                      : "until the command that borrowed the PMU ends");
    return unavailable ? error_set(error, ENODATA, "the daemon counts nothing: %s", unavailable) : 0;
}

static Finding new_finding(const Checker *checker) {
    Finding finding = {checker->load->name, .coverage = NAN, .verdict = VERDICT_UNCHECKED};
    memcpy(finding.pmu, checker->pmu->name, sizeof finding.pmu);
    return finding;
}

/* The code does not tell what interrupts add to a known count, so there the thread's event counts just that. */
static void judge_count(const Checker *checker, const Trial *trial, CheckWindow *window) {
    CountFinding *count = trial->count;
    Error cause;
    count->has_expected = thread_event_read(trial->event_fd, &count->expected, &cause) >= 0;
    if (count->is_known)
        count->expected += trial->work.n_steps * checker->load->instructions_per_step;
    count->n_switches = trial->work.n_switches;

    bool has_count = check_window_read_count(window, count);
    if (!count->has_expected)
        finding_set(&count->finding, VERDICT_UNCHECKED, false, "%s", cause.message);
    else if (has_count)
        count_finding_judge(count);
}

/* Returns 1 if a longer run may tell more. */
static int run_round(Checker *checker, Trial *trial, uint64_t first_epoch, int64_t duration_ns, Error *error) {
    Word cgroup = load_cgroup_path(&checker->cgroups, checker->load);
    CLEANUP(check_window_close) CheckWindow window = {0};
    ClosedEpoch last;
    int r = load_process_run(&checker->process, duration_ns, &trial->work, error);
    if (r >= 0)
        r = mark_call(checker->invocation, NULL, &last, error);
    if (r >= 0)
        r = require_running_counters(checker->invocation, error);
    if (r >= 0)
        r = check_window_open(&window, checker->history, first_epoch, last.number, cgroup.text, error);
    if (r < 0)
        return r;

    if (trial->count)
        judge_count(checker, trial, &window);
    else if (check_window_read_topdown(&window, trial->topdown))
        topdown_finding_judge(trial->topdown);
    if (window.reader.counts.columns.texts.failed)
        return error_no_memory(error);
    return (trial->count ? &trial->count->finding : &trial->topdown->finding)->needs_time;
}

/* Each round is judged together with those before it. */
static int run_trial(Checker *checker, Trial *trial, Error *error) {
    int64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);
    if (start_ns >= checker->deadline_ns)
        return error_set(error, ETIMEDOUT, "the time ran out, as this host is too busy");
    int64_t reserved_ns = (int64_t)checker->n_loads_left * TRIALS_PER_LOAD * 2 * FIRST_ROUND_NS;
    int64_t allowed_ns = MIN(TRIAL_LIMIT_NS, checker->deadline_ns - reserved_ns - start_ns);

    ClosedEpoch before;
    int r = mark_call(checker->invocation, NULL, &before, error);
    for (int64_t round_ns = FIRST_ROUND_NS; r >= 0 && round_ns >= FIRST_ROUND_NS;) {
        r = run_round(checker, trial, before.number + 1, round_ns, error);
        int64_t spent_ns = clock_now_ns(CLOCK_MONOTONIC) - start_ns;
        round_ns = r > 0 ? MIN(spent_ns, allowed_ns - spent_ns) : 0;
    }
    return MIN(r, 0);
}

static bool daemon_counts(Checker *checker, const char *event, Error *reason) {
    return check_window_has_event(&checker->survey, checker->pmu->name, event, reason);
}

static int check_count(Checker *checker, const char *event, bool is_known, Error *error) {
    Error cause;
    AUTO_CLOSE int fd = -ENODATA;
    if (daemon_counts(checker, event, &cause))
        fd = thread_event_open(&checker->machine, checker->pmu, checker->process.pid,
                               is_known ? "instructions:k" : event, &cause);
    if (fd == -EACCES)
        return error_set(error, fd, "%s", cause.message);

    CountFinding count = {new_finding(checker), event, is_known};
    int r = 0;
    if (fd < 0)
        finding_set(&count.finding, VERDICT_UNCHECKED, false, "%s", cause.message);
    else
        r = run_trial(checker, &(Trial){&count, fd}, error);
    return r >= 0 && ARRAY_APPEND(checker->check->counts, count) < 0 ? error_no_memory(error) : r;
}

static int check_counts(Checker *checker, Error *error) {
    const Load *load = checker->load;
    int r = check_count(checker, "instructions", false, error);
    if (r >= 0 && load->instructions_per_step > 0 && daemon_counts(checker, "instructions", NULL))
        r = check_count(checker, "instructions", true, error);
    if (r >= 0)
        r = check_count(checker, "cycles", false, error);
    if (r >= 0 && daemon_counts(checker, load->event, NULL))
        r = check_count(checker, load->event, false, error);
    return r;
}

static int check_topdown(Checker *checker, Error *error) {
    TopdownFinding topdown = {new_finding(checker), checker->load->leader, checker->load->alternative};
    int r = 0;
    if (check_window_has_topdown(&checker->survey, &topdown))
        r = run_trial(checker, &(Trial){.topdown = &topdown}, error);
    return r >= 0 && ARRAY_APPEND(checker->check->topdown, topdown) < 0 ? error_no_memory(error) : r;
}

static int check_load(Checker *checker, const CpuSet *cpus, Error *error) {
    int r = load_process_start(&checker->process, checker->load, cpus, error);
    if (r >= 0)
        r = load_cgroup_add(&checker->cgroups, checker->load, checker->process.pid, error);
    if (r >= 0)
        r = check_counts(checker, error);
    if (r >= 0)
        r = check_topdown(checker, error);
    load_process_stop(&checker->process);
    return r;
}

/* Those of a PMU that this process may use. nohz_full CPUs, where the daemon does not count by default, come last. */
static int choose_cpus(const Pmu *pmu, CpuSet *cpus, Error *error) {
    cpu_set_t allowed[CPU_NUMBER_LIMIT / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof allowed, allowed) < 0)
        return error_system(error, errno, "cannot tell which CPUs this process may use");
    CLEANUP(cpuset_clear) CpuSet spared = {0};
    if (cpuset_read(&spared, NOHZ_FULL_CPUS, NULL) < 0)
        cpuset_clear(&spared);

    for (int is_spared = 0; is_spared <= 1 && cpuset_count(cpus) == 0; is_spared++)
        for (uint32_t cpu = 0; cpu < CPU_NUMBER_LIMIT; cpu++)
            if (CPU_ISSET_S(cpu, sizeof allowed, allowed) && cpuset_has(&spared, cpu) == is_spared &&
                (pmu->cpus.n_words == 0 || cpuset_has(&pmu->cpus, cpu)) && cpuset_add(cpus, cpu) < 0)
                return error_no_memory(error);
    return 0;
}

static int check_pmu(Checker *checker, size_t n_pmus_left, Error *error) {
    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    int r = choose_cpus(checker->pmu, &cpus, error);
    if (r >= 0 && cpuset_count(&cpus) == 0) {
        checker->load = &loads[0];
        CountFinding count = {new_finding(checker), "instructions"};
        finding_set(&count.finding, VERDICT_UNCHECKED, false, "this process may use none of that PMU's CPUs");
        return ARRAY_APPEND(checker->check->counts, count) < 0 ? error_no_memory(error) : 0;
    }
    for (size_t i = 0; i < N_LOADS && r >= 0; i++) {
        checker->load = &loads[i];
        checker->n_loads_left = n_pmus_left * N_LOADS - i;
        r = check_load(checker, &cpus, error);
    }
    return r;
}

static int check_machine(Checker *checker, Error *error) {
    const Machine *machine = &checker->machine;
    int r = machine_open(NULL, &checker->machine, error);
    if (r >= 0 && machine->n_pmus == 0)
        return error_set(error, ENODEV, NO_PMU_REASON);
    checker->check->is_hybrid = machine->n_pmus > 1;

    ClosedEpoch now;
    if (r >= 0)
        r = require_running_counters(checker->invocation, error);
    if (r >= 0)
        r = source_history(checker->invocation, &checker->history, error);
    if (r >= 0)
        r = mark_call(checker->invocation, NULL, &now, error);
    if (r >= 0)
        r = check_window_open(&checker->survey, checker->history, now.number, now.number, WHOLE_SYSTEM, error);
    if (r >= 0)
        r = load_cgroups_make(&checker->cgroups, error);
    for (size_t i = 0; i < machine->n_pmus && r >= 0; i++) {
        checker->pmu = &machine->pmus[i];
        r = check_pmu(checker, machine->n_pmus - i, error);
    }
    return r;
}

int check_run(Invocation *invocation, Error *error) {
    if (option_given(invocation, "host"))
        return usage_error(invocation, error,
                           "`check` runs its loads here, so it takes no --host; run it on that host");
    /* If it was inherited as ignored, a dead load's pid could be another process's by the time it is killed. */
    signal(SIGCHLD, SIG_DFL);

    CLEANUP(check_clear) Check check = {0};
    Checker checker = {invocation, &check, .deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + TIME_LIMIT_NS};
    Error cause;
    if (check_machine(&checker, &cause) < 0)
        check.obstacle = cause;
    checker_clear(&checker);

    check_write(&invocation->output, &check);
    Verdict verdict = check_verdict(&check);
    if (verdict == VERDICT_PASSED)
        return EXIT_SUCCESS;
    return verdict == VERDICT_MISMATCH ? EXIT_FAILURE : EXIT_UNCHECKED;
}
