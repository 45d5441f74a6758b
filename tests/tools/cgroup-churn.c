/*
 * cgroup-churn DIRECTORY COUNT [keep]
 *
 * COUNT times: makes a v2 cgroup, runs a task in it that exits at once, and removes the cgroup unless told to keep it.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/quantity.h"
#include "base/text.h"

static void run_task_in(int parent_fd, const char *name) {
    AUTO_CLOSE int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        err(1, "cannot open %s", name);
    struct clone_args arguments = {.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (unsigned)fd};
    long child = syscall(SYS_clone3, &arguments, sizeof arguments);
    if (child == 0)
        _exit(0);
    if (child < 0 || waitpid((pid_t)child, NULL, 0) < 0)
        err(1, "cannot run a task in %s", name);
}

int main(int argc, char **argv) {
    uint64_t count;
    if (argc < 3 || text_parse_u64(argv[2], &count) < 0)
        errx(2, "usage: cgroup-churn DIRECTORY COUNT [keep]");
    AUTO_CLOSE int parent_fd = open(argv[1], O_RDONLY | O_DIRECTORY);
    if (parent_fd < 0)
        err(1, "cannot open %s", argv[1]);

    for (unsigned long long i = 0; i < count; i++) {
        Word name = word_format("%llu", i);
        if (mkdirat(parent_fd, name.text, 0755) < 0)
            err(1, "cannot make %s", name.text);
        run_task_in(parent_fd, name.text);
        /* A task counts as a member until its last switch, which can come after it is reaped. */
        while (argc == 3 && unlinkat(parent_fd, name.text, AT_REMOVEDIR) < 0)
            if (errno != EBUSY || usleep(100) < 0)
                err(1, "cannot remove %s", name.text);
    }
    return 0;
}
