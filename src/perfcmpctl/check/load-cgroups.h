/*
 * A v2 cgroup for each load, as perfcmp-check-XXXXXXXX/NAME beneath the caller's own. There they stay within the
 * caller's unit and its limits, need no more rights than a delegated cgroup gives, and take no controller. Under v1
 * controllers the loads stay where the caller is.
 *
 * A process of its own removes them once the caller closes them or ends, by whatever signal.
 */
#pragma once

#include "base/quantity.h"
#include "perfcmpctl/check/loads.h"

/* A zeroed one may be closed. */
typedef struct LoadCgroups {
    pid_t remover;
    int lifeline; /* the remover waits for this to close, in the caller and in its children */
    int parent_fd;
    Word top;
} LoadCgroups;

/* Close them either way. */
MUST_CHECK int load_cgroups_make(LoadCgroups *cgroups, Error *error);
/* The loads must have been stopped. */
void load_cgroups_close(LoadCgroups *cgroups);

/* Relative to the caller's cgroup. */
Word load_cgroup_path(const LoadCgroups *cgroups, const Load *load);

MUST_CHECK int load_cgroup_add(const LoadCgroups *cgroups, const Load *load, pid_t pid, Error *error);
