/* The call stacks of two windows in a page: what gained most time, and the flame graph coloured by change. */
#pragma once

#include "analysis/cgroup-select.h"
#include "analysis/job.h"
#include "output/output.h"

/* The epochs need SECTION_PROFILE and SECTION_STACKS, and the selection is theirs. */
MUST_CHECK int profile_page_write(const Epoch *const epochs[N_SIDES], const CgroupSelection *selection, Basis basis,
                                  Output *out, Error *error);
