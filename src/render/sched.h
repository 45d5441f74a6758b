/* Scheduler statistics as perf's tables, as JSON and as CSV. */
#pragma once

#include "base/json.h"
#include "query/sched-view.h"
#include "render/style.h"

/* The notes, then the layout of `perf sched stats report` or, with two sides, of its `diff`. */
void sched_print(const SchedView *view, const Style *style, FILE *out);

/* Adds the member "scheduler". */
void sched_add_json(const SchedView *view, JsonWriter *json);

/* One side makes a table of its own, with a heading. Two make rows of render/comparison-csv.h. */
void sched_print_csv(const SchedView *view, FILE *out);
