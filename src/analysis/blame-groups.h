/*
 * Many small culprits, told of as one: the replicas of a workload, or else the cgroups of a slice. The same groups come
 * out whether their members were stored singly or in pools. A culprit that matters by itself stays apart,
 * unless a lighter group would then lead ahead of its slice.
 *
 * A group's path is its slice, if all that is said or done about the slice is so about the group. For a workload, and
 * for a slice that holds the victim too, it is the pool of the slice.
 */
#pragma once

#include "analysis/blame.h"

/* As blame_causes(), with groups. The frame should have SECTION_CGROUPS and SECTION_CGROUP_INFO. */
MUST_CHECK int blame_grouped_causes(const Frame *frame, Scope scope, Causes *causes, Error *error);

/* A workload's key as people know it: `shop/web` for `pod:shop/web`. */
const char *workload_short_name(const char *key);
