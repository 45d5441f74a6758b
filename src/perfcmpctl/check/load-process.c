#include "perfcmpctl/check/load-process.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"

/* Between two looks at the clock, whose instructions must be too few to matter. */
#define BATCH_STEPS 100000
#define PATIENCE_NS (10 * NS_PER_SECOND)

typedef struct Reply {
    int result;
    LoadWork work;
} Reply;

static uint64_t switches_so_far(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
}

static LoadWork work_for(const Load *load, LoadState *state, int64_t duration_ns) {
    uint64_t n_steps = 0, n_switches = switches_so_far();
    for (int64_t end_ns = clock_now_ns(CLOCK_MONOTONIC) + duration_ns; clock_now_ns(CLOCK_MONOTONIC) < end_ns;) {
        load->run(state, BATCH_STEPS);
        n_steps += BATCH_STEPS;
    }
    /* One more puts it back to sleep. */
    return (LoadWork){n_steps, switches_so_far() - n_switches + 1};
}

static int confine(const CpuSet *cpus) {
    cpu_set_t mask[CPU_NUMBER_LIMIT / CPU_SETSIZE] = {0};
    CPUSET_FOREACH(cpu, cpus)
        CPU_SET_S(cpu, sizeof mask, mask);
    return sched_setaffinity(0, sizeof mask, mask) < 0 ? negative_errno() : 0;
}

static void serve(int socket, const Load *load, const CpuSet *cpus) {
    LoadState state = {0};
    Reply reply = {confine(cpus)};
    if (reply.result >= 0)
        reply.result = load_prepare(load, &state);
    int64_t duration_ns;
    while (send(socket, &reply, sizeof reply, MSG_NOSIGNAL) > 0 && reply.result >= 0 &&
           TEMP_FAILURE_RETRY(recv(socket, &duration_ns, sizeof duration_ns, 0)) > 0)
        reply.work = work_for(load, &state, duration_ns);
}

static int await_reply(const LoadProcess *process, int64_t duration_ns, Reply *ret, Error *error) {
    struct pollfd readable = {.fd = process->socket, .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&readable, 1, (int)((duration_ns + PATIENCE_NS) / NS_PER_MS))) == 0)
        return error_set(error, ETIMEDOUT, "a load got no CPU time");
    if (TEMP_FAILURE_RETRY(recv(process->socket, ret, sizeof *ret, 0)) != sizeof *ret)
        return error_set(error, ECHILD, "a load was killed");
    return ret->result < 0 ? error_system(error, ret->result, "cannot prepare a load") : 0;
}

int load_process_start(LoadProcess *process, const Load *load, const CpuSet *cpus, Error *error) {
    if (!load->run)
        return error_set(error, ENOTSUP, "the loads exist for x86-64 and arm64 only");
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(error, errno, "cannot start a load");
    AUTO_CLOSE int ours = ends[0], theirs = ends[1];

    pid_t pid = fork();
    if (pid < 0)
        return error_system(error, errno, "cannot start a load");
    if (pid == 0) {
        /* If the parent is gone already, the socket says so. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        closep(&ours);
        serve(theirs, load, cpus);
        _exit(EXIT_SUCCESS);
    }
    closep(&theirs);
    *process = (LoadProcess){pid, take_fd(&ours)};
    return await_reply(process, 0, &(Reply){0}, error);
}

void load_process_stop(LoadProcess *process) {
    if (!process->pid)
        return;
    kill(process->pid, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(process->pid, NULL, 0));
    closep(&process->socket);
    process->pid = 0;
}

int load_process_run(LoadProcess *process, int64_t duration_ns, LoadWork *work, Error *error) {
    /* A failure is left for the reply to show. */
    send(process->socket, &duration_ns, sizeof duration_ns, MSG_NOSIGNAL);
    Reply reply = {0};
    int r = await_reply(process, duration_ns, &reply, error);
    work->n_steps += reply.work.n_steps;
    work->n_switches += reply.work.n_switches;
    return r;
}
