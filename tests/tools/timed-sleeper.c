/*
 * timed-sleeper CPU CPU
 *
 * A child sleeps, is woken and computes. As soon as it is asleep the parent moves it to the second CPU and back, which
 * is when some kernels begin to book its sleep as run delay. Both run on the first CPU only.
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
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"

#define WORK_NS (9 * NS_PER_MS)
/* A task with a short slice leaves the CPU in debt, and stays on the queue until that is paid off. */
#define CHILD_SLICE_NS 100000
#define FALLING_ASLEEP_NS 500000
#define SLEEP_US 300000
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

/* The start of the kernel's struct sched_attr, which glibc may or may not declare. */
typedef struct SchedAttr {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
} SchedAttr;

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

/* By a timer, since waking the parent now would preempt the child. */
static void announce_sleep(int timer) {
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = FALLING_ASLEEP_NS}, NULL);
}

static _Noreturn void run_child(Awake *awake, int bell, int timer) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    SchedAttr attributes = {.size = sizeof attributes, .runtime_ns = CHILD_SLICE_NS};
    if (syscall(SYS_sched_setattr, 0, &attributes, 0) < 0)
        err(1, "sched_setattr");
    announce_sleep(timer);
    for (char byte; read(bell, &byte, 1) == 1; announce_sleep(timer)) {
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

static Totals wait_for_sleep(int timer, pid_t child) {
    if (read(timer, &(uint64_t){0}, sizeof(uint64_t)) < 0)
        err(1, "cannot wait for the child");
    while (!is_asleep(child))
        usleep(POLL_US);
    return totals_of(child);
}

int main(int argc, char **argv) {
    uint64_t cpus[2];
    if (argc != 3 || text_parse_u64(argv[1], &cpus[0]) < 0 || text_parse_u64(argv[2], &cpus[1]) < 0)
        errx(2, "usage: timed-sleeper CPU CPU");
    Awake *awake = mmap(NULL, sizeof *awake, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int bell[2];
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    if (awake == MAP_FAILED || timer < 0 || pipe(bell) < 0)
        err(1, "cannot set up");
    pin(0, cpus[0]);
    pid_t child = fork();
    if (child == 0)
        run_child(awake, bell[0], timer);
    /* The priority keeps the bounds close, and the move prompt. */
    if (child < 0 || setpriority(PRIO_PROCESS, 0, -20) < 0)
        err(1, "cannot start");
    Totals asleep = wait_for_sleep(timer, child);
    dprintf(STDOUT_FILENO, "%d\n", child);

    int64_t least_ns = 0;
    int64_t most_ns = 0;
    while (getchar() != EOF) {
        usleep(SLEEP_US);
        int64_t earliest_ns = clock_now_ns(CLOCK_MONOTONIC);
        if (write(bell[1], "", 1) != 1)
            err(1, "cannot wake the child");
        int64_t latest_ns = clock_now_ns(CLOCK_MONOTONIC);
        int64_t cpu_before_ns = asleep.cpu_ns;
        asleep = wait_for_sleep(timer, child);
        pin(child, cpus[1]);
        pin(child, cpus[0]);

        int64_t ran_ns = awake->cpu_ns - cpu_before_ns;
        int64_t later_ns = asleep.delay_ns - awake->delay_ns;
        least_ns += MAX(awake->earliest_ns - latest_ns - ran_ns, (int64_t)0) + later_ns;
        most_ns += awake->latest_ns - earliest_ns - ran_ns + later_ns;
        dprintf(STDOUT_FILENO, "%" PRId64 " %" PRId64 "\n", least_ns, most_ns);
    }
    return 0;
}
