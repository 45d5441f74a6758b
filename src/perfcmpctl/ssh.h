/* Reaches another host's daemon by running `perfcmpctl bridge` there. Everything else happens here, as usual. */
#pragma once

#include "base/error.h"

/* `socket_path` is on that host, or NULL for its default. Gives a socket to speak Varlink on, and ssh's process. */
MUST_CHECK int ssh_connect(const char *host, const char *socket_path, int *ret_socket, pid_t *ret_pid, Error *error);

/* Ends ssh, if it runs, and waits for it. */
void ssh_stop(pid_t *pid);
