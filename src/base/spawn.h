/* Starts another program. */
#pragma once

#include <signal.h>

#include "base/macro.h"

/* Looks it up in PATH, and starts it with these standard input and output. With a NULL mask, no signal is blocked. */
MUST_CHECK int spawn_program(const char *const *words, int input, int output, const sigset_t *mask, pid_t *ret_pid);
