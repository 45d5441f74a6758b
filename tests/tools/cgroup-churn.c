/*
 * cgroup-churn DIRECTORY COUNT [keep | jobs | services TASKS]
 *
 * COUNT times: makes a v2 cgroup, runs a task in it that exits at once, and removes the cgroup.
 *
 *   keep       leaves the cgroup there
 *   jobs       does so ten times a second, and each task computes for 5 ms
 *   services   leaves TASKS tasks in each cgroup, which wake once a second until they are killed
 */
#include <err.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"

static void do_nothing(void) {
}

static void compute(void) {
    while (clock_now_ns(CLOCK_PROCESS_CPUTIME_ID) < 5 * NS_PER_MS)
        ;
}

static void serve(void) {
    /* At a moment of its own in each second. */
    for (usleep((unsigned)getpid() * 7919U % 1000000U);; sleep(1))
        ;
}

static pid_t start_task_in(int parent_fd, const char *name, void (*work)(void)) {
    AUTO_CLOSE int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        err(1, "cannot open %s", name);
    struct clone_args arguments = {.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (unsigned)fd};
    long child = syscall(SYS_clone3, &arguments, sizeof arguments);
    if (child == 0) {
        work();
        _exit(0);
    }
    if (child < 0)
        err(1, "cannot run a task in %s", name);
    return (pid_t)child;
}

static void remove_cgroup(int parent_fd, const char *name) {
    /* A task counts as a member until its last switch, which can come after it is reaped. */
    while (unlinkat(parent_fd, name, AT_REMOVEDIR) < 0)
        if (errno != EBUSY || usleep(100) < 0)
            err(1, "cannot remove %s", name);
}

int main(int argc, char **argv) {
    uint64_t count;
    uint64_t n_staying = 0;
    const char *mode = argc > 3 ? argv[3] : "";
    if (argc < 3 || text_parse_u64(argv[2], &count) < 0 || (argc > 4 && text_parse_u64(argv[4], &n_staying) < 0))
        errx(2, "usage: cgroup-churn DIRECTORY COUNT [keep | jobs | services TASKS]");
    bool are_jobs = strcmp(mode, "jobs") == 0;
    AUTO_CLOSE int parent_fd = open(argv[1], O_RDONLY | O_DIRECTORY);
    if (parent_fd < 0)
        err(1, "cannot open %s", argv[1]);

    int64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);
    for (unsigned long long i = 0; i < count; i++) {
        Word name = word_format("%llu", i);
        if (mkdirat(parent_fd, name.text, 0755) < 0)
            err(1, "cannot make %s", name.text);
        for (uint64_t task = 0; task < n_staying; task++)
            start_task_in(parent_fd, name.text, serve);
        if (n_staying == 0 &&
            waitpid(start_task_in(parent_fd, name.text, are_jobs ? compute : do_nothing), NULL, 0) < 0)
            err(1, "cannot wait for the task in %s", name.text);
        if (!*mode || are_jobs)
            remove_cgroup(parent_fd, name.text);
        int64_t early_ns = start_ns + (int64_t)(i + 1) * 100 * NS_PER_MS - clock_now_ns(CLOCK_MONOTONIC);
        if (are_jobs && early_ns > 0)
            usleep((unsigned)(early_ns / NS_PER_US));
    }
    return 0;
}
