/* Two windows' cgroups side by side. A workload that moved to new paths in a deploy is one row. */
#pragma once

#include "analysis/comparison.h"
#include "output/output.h"

/* JSON and CSV have all rows and fields. Text has those that changed most, and `extra` if it is not NO_FIELD. */
void cgroup_changes_write(const Comparison *comparison, Field extra, Output *out);
