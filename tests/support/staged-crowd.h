/* A crowded Kubernetes node, second by second: 3,000 small pods that wait behind each other, and ten new ones a second.
 */
#pragma once

#include "tests/support/staged-load.h"

#define N_CROWD_PODS 3000
#define CROWD_SLICE "/kubepods.slice/kubepods-burstable.slice"
#define CROWD_JOB_WORKLOAD "pod:ci/build"

typedef struct PodPath {
    char text[256];
} PodPath;

/* Of a pod's one container. */
PodPath crowd_path(uint64_t pod);

/* Names the pod and its container, as a replica of `workload` or with NULL as the only one of its own. */
void stage_pod(Epoch *epoch, uint64_t pod, const char *workload);

/* Each pod waits about `share` of the epoch, behind `n_culprits` others. */
void stage_crowd(Epoch *epoch, size_t n_culprits, double share);
