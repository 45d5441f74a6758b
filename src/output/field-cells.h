/* Fields and cgroups as cells of a result table. */
#pragma once

#include "analysis/frame.h"
#include "output/result.h"

/* Its total, or the length of a wait. Without any wait that is missing, and `-` in text. */
void result_add_field(Result *table, Column column, const Figures *figures, Field field);

/* A column for people: the path, after its label where that says more. Where it may be cut, the label alone. */
void result_add_cgroup(Result *table, ColumnFit fit, const char *path, const char *label);
