#include "perfcmpctl/commands/child.h"

#include <sys/wait.h>

#include "base/spawn.h"

static int wait_and_relay(pid_t pid, const sigset_t *blocked, Error *error) {
    int status = 0;
    pid_t ended;
    while ((ended = waitpid(pid, &status, WNOHANG)) == 0) {
        siginfo_t received;
        /* What the terminal sends reaches the command by itself. */
        if (sigwaitinfo(blocked, &received) > 0 && received.si_signo != SIGCHLD && received.si_code != SI_KERNEL)
            kill(pid, received.si_signo);
    }
    if (ended < 0)
        return error_system(error, errno, "cannot wait for the command");
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int child_run(char *const *command, Error *error) {
    static const int signals[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (size_t i = 0; i < N_ELEMENTS(signals); i++)
        sigaddset(&blocked, signals[i]);
    /* If it was inherited as ignored, the kernel would throw the exit status away. */
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &blocked, &before);

    pid_t pid = 0;
    int r = spawn_program((const char *const *)command, STDIN_FILENO, STDOUT_FILENO, &before, &pid);
    r = r < 0 ? error_system(error, r, "cannot run %s", command[0]) : wait_and_relay(pid, &blocked, error);

    /* A signal to the whole process group may have ended the command before this process took its own copy. */
    while (sigtimedwait(&blocked, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return r;
}
