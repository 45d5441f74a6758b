#include "perfcmpctl/child.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

static int spawn_and_wait(char *const *command, const sigset_t *defaults, Error *error) {
    posix_spawnattr_t attributes;
    pid_t pid;
    int status;
    if (posix_spawnattr_init(&attributes) != 0)
        return error_no_memory(error);
    posix_spawnattr_setsigdefault(&attributes, defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    int errnum = posix_spawnp(&pid, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    if (errnum != 0)
        return error_system(error, errnum, "cannot run %s", command[0]);

    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_system(error, errno, "cannot wait for %s", command[0]);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int child_run(char *const *command, Error *error) {
    static const int terminal_signals[] = {SIGINT, SIGQUIT};
    struct sigaction before[N_ELEMENTS(terminal_signals)];
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    for (size_t i = 0; i < N_ELEMENTS(terminal_signals); i++) {
        sigaction(terminal_signals[i], &(struct sigaction){.sa_handler = SIG_IGN}, &before[i]);
        if (before[i].sa_handler != SIG_IGN)
            sigaddset(&defaults, terminal_signals[i]);
    }
    /* If it was inherited as ignored, the kernel would throw the exit status away. */
    signal(SIGCHLD, SIG_DFL);

    int status = spawn_and_wait(command, &defaults, error);
    for (size_t i = 0; i < N_ELEMENTS(terminal_signals); i++)
        sigaction(terminal_signals[i], &before[i], NULL);
    return status;
}
