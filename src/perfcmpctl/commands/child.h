/* Runs the user's command. */
#pragma once

#include "base/error.h"

/*
 * Looks the command up in PATH, runs it on this process's standard streams and waits for it. Meanwhile SIGHUP, SIGINT,
 * SIGQUIT and SIGTERM go to the command instead of this process. Returns its exit status, as a shell gives it, or a
 * negative errno if it could not be started.
 */
MUST_CHECK int child_run(char *const *command, Error *error);
