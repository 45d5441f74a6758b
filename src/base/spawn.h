/* Starts another program. */
#pragma once

#include <sys/types.h>

#include "base/macro.h"

/* Looks it up in PATH, and starts it with these standard input and output and with no signal blocked. */
MUST_CHECK int spawn_program(const char *const *words, int input, int output, pid_t *ret_pid);
