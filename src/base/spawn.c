#include "base/spawn.h"

#include <spawn.h>

int spawn_program(const char *const *words, int input, int output, const sigset_t *mask, pid_t *ret_pid) {
    /* glibc's two initialisers cannot fail. */
    CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);

    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, mask ? mask : &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int errnum = input == STDIN_FILENO ? 0 : posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (!errnum && output != STDOUT_FILENO)
        errnum = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    return -(errnum ? errnum : posix_spawnp(ret_pid, words[0], &actions, &attributes, (char *const *)words, environ));
}
