/* Keeps a sum bounded on a host that never stops making cgroups. */
#pragma once

#include "model/epoch.h"

/* For a stored sum, and for a window that has named several times as many. */
#define FOLDED_CGROUP_LIMIT 4096
#define WINDOW_CGROUP_LIMIT 32768

/*
 * Keeps the `limit` cgroups whose subtrees ran and waited most. Each other one's rows, in every section, go to a child
 * named CGROUP_OTHER of its nearest kept ancestor, so the totals of all kept cgroups and of every CPU stay the same.
 * Returns 0 or -ENOMEM.
 */
MUST_CHECK int fold_cgroups(Epoch *epoch, size_t limit);
