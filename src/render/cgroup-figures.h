/* What the tables of cgroups, of one window or of two, print alike. */
#pragma once

#include "base/json.h"
#include "base/quantity.h"
#include "model/section-cgroups.h"
#include "render/grid.h"

/* A percentile of waits, or NAN if there were none or they were not measured. */
double waits_figure(const uint64_t *waits, double share);

/* An amount of time; `-` for NAN. */
Word time_cell(double ns);

/* False for none, and for a unit's, which is the end of its path. */
bool cgroup_label_adds_to_path(const char *path, const char *label);

/* The path, after its label where that says more than the last part of the path. */
void grid_add_cgroup(Grid *grid, const char *path, const char *label);

void usage_add_json(const uint64_t *usage, JsonWriter *json);

/* "wait_p50_ns", "wait_p99_ns" and "wait_max_ns". */
void waits_add_json(const uint64_t *waits, JsonWriter *json);
