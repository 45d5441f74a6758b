/* Names for the scheduling domains of kernels before schedstat version 17, which prints none. */
#pragma once

#include "model/sched-snapshot.h"

/* Calls each domain what the kernel does, by what its CPUs share in SECTION_TOPOLOGY. Returns 0 or -ENOMEM. */
MUST_CHECK int domains_name_by_topology(SchedSnapshot *snapshot, const Epoch *epoch);
