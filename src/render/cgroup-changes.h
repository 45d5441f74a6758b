/* Two windows' cgroups as a table of those that changed most, or all of them as JSON or CSV. */
#pragma once

#include "base/json.h"
#include "query/cgroup-changes.h"
#include "render/style.h"

MUST_CHECK int cgroup_changes_print(const CgroupChanges *changes, const Style *style, FILE *out, Error *error);

/* Adds "cgroups": an array, or null if they were not measured. */
void cgroup_changes_add_json(const CgroupChanges *changes, JsonWriter *json);

void cgroup_changes_print_csv(const CgroupChanges *changes, FILE *out);
