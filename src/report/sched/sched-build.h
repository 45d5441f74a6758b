/* Adds up the scheduler statistics of the windows, for the CPUs that were asked for. */
#pragma once

#include "report/sched/sched-view.h"

/*
 * Fills a view that has only its request. Clear it either way. Fails with -ENODATA if none of the CPUs asked for, or
 * their topology, is recorded.
 */
MUST_CHECK int sched_view_build(SchedView *view, Error *error);
