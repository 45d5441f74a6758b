/* `perfcmpctl counters check` */
#pragma once

#include "perfcmpctl/command.h"

/* As a Command's `run`. What keeps it from checking is part of its result, and gives EXIT_UNCHECKED. */
int check_run(Invocation *invocation, Error *error);
