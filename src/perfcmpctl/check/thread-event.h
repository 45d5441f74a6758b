/*
 * A perf event that follows one thread, as `perf stat -p` opens it: a count that owes nothing to the daemon.
 *
 * It is pinned, so it goes before the daemon's groups and is never an estimate. While the thread runs, it keeps a group
 * that needs every counter off the PMU.
 */
#pragma once

#include "pmu/machine.h"

/* Of a generic event, such as `cycles` or `instructions:k`. Returns its descriptor; -EACCES for want of privileges. */
MUST_CHECK int thread_event_open(const Machine *machine, const Pmu *pmu, pid_t pid, const char *name, Error *error);

/* The count so far. Fails if the event ever found no counter. */
MUST_CHECK int thread_event_read(int fd, uint64_t *ret_count, Error *error);
