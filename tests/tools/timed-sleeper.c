/*
 * timed-sleeper CPU CPU ROUNDS
 *
 * A child sleeps, is woken, computes, and measures with its own clocks how long it waited for a CPU. The parent moves
 * it to the other CPU as soon as it is asleep, which is when some kernels begin to book its sleep as run delay, and
 * later wakes it from that same CPU, so that no interrupt lies between the timestamp and the wakeup.
 *
 * Prints the child's pid, waits for a line, and at the end prints the nanoseconds that the child waited.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/text.h"

#define WORK_NS (9 * NS_PER_MS)
/* A light task leaves the CPU in debt, and such a sleeper stays on the queue until that is paid off. */
#define CHILD_NICE 5
#define SLEEP_US 100000
#define POLL_US 1000
#define GIVE_UP_SECONDS 60

typedef struct Shared {
    _Atomic int64_t woken_ns; /* 0 once the child is going to sleep */
    _Atomic int64_t waited_ns;
} Shared;

static _Noreturn void run_child(Shared *shared, int bell) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (char byte;;) {
        int64_t cpu_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
        if (read(bell, &byte, 1) != 1)
            _exit(0);
        int64_t used_ns;
        do
            used_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
        while (used_ns < WORK_NS);
        shared->waited_ns += clock_now_ns(CLOCK_MONOTONIC) - shared->woken_ns - used_ns;
        shared->woken_ns = 0;
    }
}

static void pin(pid_t pid, uint64_t cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    if (sched_setaffinity(pid, sizeof set, &set) < 0)
        err(1, "sched_setaffinity");
}

int main(int argc, char **argv) {
    uint64_t cpus[2];
    uint64_t n_rounds;
    if (argc != 4 || text_parse_u64(argv[1], &cpus[0]) < 0 || text_parse_u64(argv[2], &cpus[1]) < 0 ||
        text_parse_u64(argv[3], &n_rounds) < 0)
        errx(2, "usage: timed-sleeper CPU CPU ROUNDS");
    Shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int bell[2];
    if (shared == MAP_FAILED || pipe(bell) < 0)
        err(1, "cannot set up");
    pid_t child = fork();
    if (child == 0)
        run_child(shared, bell[0]);
    /* The priority keeps it from being preempted between the timestamp and the wakeup. */
    if (child < 0 || setpriority(PRIO_PROCESS, 0, -20) < 0 || setpriority(PRIO_PROCESS, (id_t)child, CHILD_NICE) < 0)
        err(1, "cannot start");
    alarm(GIVE_UP_SECONDS);
    dprintf(STDOUT_FILENO, "%d\n", child);
    getchar();

    pin(0, cpus[0]);
    for (uint64_t round = 0; round < n_rounds; round++) {
        pin(child, cpus[round % 2]);
        usleep(SLEEP_US);
        shared->woken_ns = clock_now_ns(CLOCK_MONOTONIC);
        if (write(bell[1], "", 1) != 1)
            err(1, "cannot wake the child");
        pin(0, cpus[(round + 1) % 2]);
        while (shared->woken_ns)
            usleep(POLL_US);
    }
    dprintf(STDOUT_FILENO, "%lld\n", (long long)shared->waited_ns);
    getchar();
    return 0;
}
