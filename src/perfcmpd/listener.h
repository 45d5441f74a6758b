/* The listening socket: inherited from systemd, or made here with mode 0660 and the group `perfcmp`. */
#pragma once

#include "collect/opener.h"

/* Refuses a path where another daemon listens, and replaces a socket that was left behind. */
MUST_CHECK int listener_open(const char *path, int *ret_fd, Error *error);

/* Removes the socket that listener_open() made, if it is still that one. */
void listener_remove(void);

/* Does that when the daemon ends: by then the main process has no right to. */
extern const OpenerService listener_service;
