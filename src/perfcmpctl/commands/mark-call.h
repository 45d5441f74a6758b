/* Asks the daemon to close the current epoch at once. */
#pragma once

#include "perfcmpctl/command.h"

typedef struct ClosedEpoch {
    uint64_t number;
    int64_t end_ns; /* history time */
    int64_t wall_end_ns;
} ClosedEpoch;

/* With a name, the moment is marked too. */
MUST_CHECK int mark_call(Invocation *invocation, const char *name, ClosedEpoch *ret, Error *error);
