/*
 * How to change a cgroup's CPU settings, in the terms of whatever manages it: systemd, Docker, Podman, or nothing but
 * its files. Each appends one line that is safe to paste, or nothing where none is sure to work, and returns 0 or
 * -ENOMEM.
 */
#pragma once

#include "base/buffer.h"
#include "model/cgroup-tree.h"

/* For a pod's cgroups, which only its manifest can change. */
bool cgroup_is_of_pod(const CgroupNode *node);
/* For those and the slices above them, whose settings the kubelet writes again and again. */
bool cgroup_is_of_kubelet(const CgroupNode *node);

/* With 0 CPUs it lifts the limit. The epoch should have SECTION_FACTS. */
MUST_CHECK int command_for_limit(const Epoch *epoch, const CgroupNode *node, double cpus, Buffer *command);
MUST_CHECK int command_for_burst(const Epoch *epoch, const CgroupNode *node, double cpus, Buffer *command);
MUST_CHECK int command_for_weight(const Epoch *epoch, const CgroupNode *node, uint64_t weight, Buffer *command);
