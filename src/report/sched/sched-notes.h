/* The sentences that go with scheduler statistics. */
#pragma once

#include "report/sched/sched-view.h"

/* Returns 0 or -ENOMEM. */
MUST_CHECK int sched_notes_add(SchedView *view);
