/*
 * Keeps a sum bounded on a host that never stops making cgroups. A folded cgroup's rows, in every section, go to the
 * pool (CGROUP_POOL) of its nearest kept ancestor, so the totals of all kept cgroups and of every CPU stay the same.
 */
#pragma once

#include "model/epoch.h"

/* For a stored sum, and for a window that has named several times as many. */
#define FOLDED_CGROUP_LIMIT 4096
#define WINDOW_CGROUP_LIMIT 32768

/*
 * Keeps the cgroups whose subtrees had the largest shares of running, waiting and blame: `limit` that had tasks, and at
 * most twice as many, or WINDOW_CGROUP_LIMIT, with their ancestors. Folded culprits stay apart by workload, so
 * epoch_bound() should follow. Returns 0 or -ENOMEM.
 */
MUST_CHECK int fold_cgroups(Epoch *epoch, size_t limit);

/* The same, and a quarter more of those that the function favours, and of their ancestors. */
MUST_CHECK int fold_cgroups_favouring(Epoch *epoch, size_t limit,
                                      bool (*favours)(const char *path, const void *context), const void *context);

/* Keeps the root and those that the function chooses, which should include their ancestors, and no trace of the rest.
 */
MUST_CHECK int fold_cgroups_except(Epoch *epoch, bool (*keeps)(const char *path, const void *context),
                                   const void *context);
