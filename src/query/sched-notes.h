/* The sentences that go with scheduler statistics. */
#pragma once

#include "query/sched-view.h"

/* `chosen` has each side's CPUs; `in_jiffies` says that lengths are compared without HZ. Returns 0 or -ENOMEM. */
MUST_CHECK int sched_notes_add(SchedView *view, const CpuSet *const *chosen, bool in_jiffies);
