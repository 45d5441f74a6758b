/* One window's cgroups as a table, JSON or CSV. */
#pragma once

#include "base/json.h"
#include "query/cgroup-report.h"
#include "render/style.h"

/* `wide` adds switches, migrations, faults and counters. */
MUST_CHECK int cgroup_report_print(const CgroupReport *report, bool wide, const Style *style, FILE *out, Error *error);

/* Adds "covered_ns" and the array "cgroups". */
void cgroup_report_add_json(const CgroupReport *report, JsonWriter *json);

void cgroup_report_print_csv(const CgroupReport *report, FILE *out);
