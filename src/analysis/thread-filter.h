/*
 * History as if only some threads had waited. Run delay and blame become the estimates for those threads, so that every
 * analysis of them can stay as it is. The lengths of waits and starving, which are kept by cgroup only, are then not
 * measured. All else is still the whole cgroups'.
 */
#pragma once

#include "store/history.h"

/* Names or globs; NULL for any. The name of a pool's member stands for the pool. */
typedef struct ThreadFilter {
    const char *thread;
    const char *process;
} ThreadFilter;

static inline bool thread_filter_is_set(ThreadFilter filter) {
    return filter.thread || filter.process;
}

/* The epoch must have been read with SECTION_THREADS. Returns 0 or -ENOMEM. */
MUST_CHECK int thread_filter_apply(ThreadFilter filter, Epoch *epoch);

typedef struct FilteredHistory {
    History history;
    History *whole;
    ThreadFilter filter;
} FilteredHistory;

/* It borrows both, and needs no freeing. */
FilteredHistory history_of_threads(History *whole, ThreadFilter filter);
