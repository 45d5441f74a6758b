/*
 * What a cgroup's path tells of the unit, container, pod or machine in it. The label is the name that people know. The
 * key is the same for two cgroups only if they are the same workload at the same level, whatever ids their paths hold.
 *
 * A key is the path with ids replaced by names, and without slices or QoS classes: `unit:/ssh.service`, `docker:db`,
 * `pod:shop/web/nginx`, `compose:shop/web`. Beneath an id whose name is not known there is no key, and the path stands
 * in.
 */
#pragma once

#include "base/buffer.h"

typedef struct PodName {
    const char *namespace;
    const char *pod;
} PodName;

typedef enum ContainerRuntime {
    RUNTIME_KUBERNETES,
    RUNTIME_DOCKER,
    RUNTIME_PODMAN,
    RUNTIME_NERDCTL,
} ContainerRuntime;

typedef struct ContainerName {
    const char *name;
    const char *service; /* what ECS, Swarm or Compose runs it for, under whatever name; NULL or "" if none does */
} ContainerName;

#define CONTAINER_ID_LENGTH 64

/* Where ids get their names. These are printable text, and last until the next call; NULL stands for not known. */
typedef struct NameSource NameSource;
struct NameSource {
    PodName (*pod)(NameSource *source, const char *uid);
    ContainerName (*container)(NameSource *source, ContainerRuntime runtime, const char *id);
};

/* A zeroed Workload is that of the root cgroup. */
typedef struct Workload {
    /* Each is empty where the path says it as well. */
    Buffer label;
    Buffer key;

    /* What the levels so far mean for the next. */
    Buffer scope;       /* the key of what holds the units from here on */
    Buffer scope_label; /* of the container or machine that does */
    bool is_pod;
    bool is_unknown; /* an id on the way had no name */
    bool out_of_memory;
} Workload;

/* Makes it the root's again. */
void workload_clear(Workload *workload);

/* Turns a cgroup's workload into its child's. The component is printable text. Returns 0 or -ENOMEM. */
MUST_CHECK int workload_descend(Workload *workload, const char *component, NameSource *source);

/* The length of a pod's name without the suffixes that its controller makes up for each instance. */
size_t pod_prefix_length(const char *pod);
