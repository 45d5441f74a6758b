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

static inline bool cause_is_neighbour_group(const Cause *cause) {
    return cause->kind == CAUSE_NEIGHBOUR && cause->group;
}

/* A cause further down is no group, and cannot make up half of a rise that is worth telling. */
#define N_LEADING_CAUSES 16

/* The group that a culprit would be in: that of its workload, or else of the nearest slice. NULL if it stands alone. */
const Cause *causes_group_of(const Causes *causes, const CgroupTree *tree, const char *path, const char *workload);

/* A workload's key as people know it: `shop/web` for `pod:shop/web`. */
const char *workload_short_name(const char *key);
