/* `alerts --follow`: prints each new record and runs the hooks on it, through restarts of the daemon. */
#pragma once

#include "perfcmpctl/command.h"
#include "perfcmpctl/hooks/hook-queue.h"

/* Returns 0 after SIGTERM or SIGINT. `cursor` may be NULL: then there is the default one with hooks, and else none. */
MUST_CHECK int alerts_follow(Invocation *invocation, const HookOptions *hooks, const char *cursor, Error *error);
