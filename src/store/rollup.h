/*
 * Makes the coarser tiers from the stored finer ones, so a crash leaves no sum half made. A sum ends at a multiple of
 * its tier's step, and early at a user's mark, a gap or a step of the wall clock.
 *
 * Totals by cgroup and by CPU are the same in every tier. A sum drops its cgroup-by-CPU detail if it would take more
 * than an equal share of disk_limit (about 160 KiB by default), and names at most FOLDED_CGROUP_LIMIT cgroups.
 */
#pragma once

#include "store/archive.h"
#include "store/packer.h"

/* How much longer the sum of 10 s that this epoch is in will get, if those that follow are as long. */
int64_t rollup_time_left_ns(const EpochHeader *epoch);

/*
 * Makes every sum of the packer's tier that the epochs up to `last_epoch` show to be complete. One that would pass
 * `detail_limit` bytes loses its detail.
 */
MUST_CHECK int rollup_tier(Archive *archive, Packer *packer, uint64_t last_epoch, uint64_t detail_limit, Error *error);
