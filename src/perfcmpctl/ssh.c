#include "perfcmpctl/ssh.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "base/shell.h"
#include "base/spawn.h"

/* ssh hands the command to the remote user's shell. */
static int write_command(const char *socket_path, Buffer *command) {
    int r = buffer_printf(command, "perfcmpctl bridge%s", socket_path ? " --socket" : "");
    return r >= 0 && socket_path ? shell_add_word(command, socket_path) : r;
}

/* The bridge sends a NUL once it is connected. What comes before is noise from the remote shell's start-up files. */
static bool await_greeting(int socket) {
    char byte;
    while (TEMP_FAILURE_RETRY(read(socket, &byte, 1)) == 1)
        if (byte == '\0')
            return true;
    return false;
}

int ssh_connect(const char *host, const char *socket_path, int *ret_socket, pid_t *ret_pid, Error *error) {
    if (!*host || *host == '-')
        return error_set(error, EINVAL, "'%s' is not a host; write it as HOST or USER@HOST", host);
    CLEANUP(buffer_clear) Buffer command = {0};
    if (write_command(socket_path, &command) < 0)
        return error_no_memory(error);

    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_system(error, errno, "cannot connect to ssh");
    AUTO_CLOSE int ours = pair[0];
    int r =
        spawn_program((const char *[]){"ssh", "-xT", "--", host, command.data, NULL}, pair[1], pair[1], NULL, ret_pid);
    close(pair[1]);
    if (r < 0)
        return error_system(error, r, "cannot run ssh");

    if (!await_greeting(ours)) {
        ssh_stop(ret_pid);
        return error_set(error, ECONNREFUSED,
                         "cannot reach the daemon on %s; check that `ssh %s perfcmpctl status` works", host, host);
    }
    *ret_socket = take_fd(&ours);
    return 0;
}

void ssh_stop(pid_t *pid) {
    /* A follower reaps every child, after which the number may be another process's. */
    if (*pid > 0 && waitpid(*pid, NULL, WNOHANG) == 0) {
        kill(*pid, SIGTERM);
        (void)TEMP_FAILURE_RETRY(waitpid(*pid, NULL, 0));
    }
    *pid = 0;
}
