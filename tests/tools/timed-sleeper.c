/*
 * timed-sleeper CPU CPU
 *
 * A child sleeps, is woken and computes. The parent moves it to the other CPU as soon as it is asleep, which is when
 * some kernels begin to book its sleep as run delay, and later wakes it from that same CPU.
 *
 * So the wait that follows a wake-up is timed by the clock. The wake-up is known to lie between two readings, and the
 * child's first instruction between two more, which gives bounds that hold however the readings are delayed. Every
 * other wait comes while the child is awake, where the kernel's figure is sound.
 *
 * Prints the child's pid. Each line of input then runs a round, and prints the least and the most nanoseconds that the
 * child can have waited so far.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"

#define WORK_NS (9 * NS_PER_MS)
/* A light task leaves the CPU in debt, and such a sleeper stays on the queue until that is paid off. */
#define CHILD_NICE 5
#define SLEEP_US 100000
#define POLL_US 1000

typedef struct Totals {
    int64_t cpu_ns;
    int64_t delay_ns;
} Totals;

/* A moment soon after the child was woken, with no switch among the readings. */
typedef struct Awake {
    int64_t earliest_ns;
    int64_t cpu_ns;
    int64_t latest_ns;
    int64_t delay_ns;
} Awake;

typedef struct Shared {
    Awake awake;
    atomic_bool has_worked;
} Shared;

static void read_proc(pid_t pid, const char *name, char *line, size_t size) {
    if (file_read_line(AT_FDCWD, word_format("/proc/%d/%s", pid, name).text, line, size) < 0)
        errx(1, "cannot read the child's %s", name);
}

static Totals totals_of(pid_t pid) {
    char line[128];
    read_proc(pid, "schedstat", line, sizeof line);
    char *rest;
    int64_t cpu_ns = strtoll(line, &rest, 10);
    return (Totals){cpu_ns, strtoll(rest, NULL, 10)};
}

static bool is_asleep(pid_t pid) {
    char line[512];
    read_proc(pid, "stat", line, sizeof line);
    return strstr(line, ") S ") != NULL;
}

static _Noreturn void run_child(Shared *shared, int bell) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    shared->has_worked = true;
    for (char byte; read(bell, &byte, 1) == 1; shared->has_worked = true) {
        Awake *awake = &shared->awake;
        do {
            awake->delay_ns = totals_of(getpid()).delay_ns;
            awake->earliest_ns = clock_now_ns(CLOCK_MONOTONIC);
            awake->cpu_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
            awake->latest_ns = clock_now_ns(CLOCK_MONOTONIC);
        } while (totals_of(getpid()).delay_ns != awake->delay_ns);
        while (clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - awake->cpu_ns < WORK_NS)
            continue;
    }
    _exit(0);
}

static void pin(pid_t pid, uint64_t cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    if (sched_setaffinity(pid, sizeof set, &set) < 0)
        err(1, "sched_setaffinity");
}

static Totals wait_for_sleep(const Shared *shared, pid_t child) {
    while (!shared->has_worked || !is_asleep(child))
        usleep(POLL_US);
    return totals_of(child);
}

int main(int argc, char **argv) {
    uint64_t cpus[2];
    if (argc != 3 || text_parse_u64(argv[1], &cpus[0]) < 0 || text_parse_u64(argv[2], &cpus[1]) < 0)
        errx(2, "usage: timed-sleeper CPU CPU");
    Shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int bell[2];
    if (shared == MAP_FAILED || pipe(bell) < 0)
        err(1, "cannot set up");
    pin(0, cpus[0]);
    pid_t child = fork();
    if (child == 0)
        run_child(shared, bell[0]);
    /* The priority keeps the bounds close, and the move prompt. */
    if (child < 0 || setpriority(PRIO_PROCESS, 0, -20) < 0 || setpriority(PRIO_PROCESS, (id_t)child, CHILD_NICE) < 0)
        err(1, "cannot start");
    Totals asleep = wait_for_sleep(shared, child);
    dprintf(STDOUT_FILENO, "%d\n", child);

    int64_t least_ns = 0;
    int64_t most_ns = 0;
    for (uint64_t round = 1; getchar() != EOF; round++) {
        usleep(SLEEP_US);
        shared->has_worked = false;
        int64_t earliest_ns = clock_now_ns(CLOCK_MONOTONIC);
        if (write(bell[1], "", 1) != 1)
            err(1, "cannot wake the child");
        int64_t latest_ns = clock_now_ns(CLOCK_MONOTONIC);
        pin(0, cpus[round % 2]);
        int64_t cpu_before_ns = asleep.cpu_ns;
        asleep = wait_for_sleep(shared, child);
        pin(child, cpus[round % 2]);

        const Awake *awake = &shared->awake;
        int64_t ran_ns = awake->cpu_ns - cpu_before_ns;
        int64_t later_ns = asleep.delay_ns - awake->delay_ns;
        least_ns += MAX(awake->earliest_ns - latest_ns - ran_ns, (int64_t)0) + later_ns;
        most_ns += awake->latest_ns - earliest_ns - ran_ns + later_ns;
        dprintf(STDOUT_FILENO, "%" PRId64 " %" PRId64 "\n", least_ns, most_ns);
    }
    return 0;
}
