/* Scheduler statistics as perf's tables, as JSON and as CSV. */
#pragma once

#include "output/prose.h"
#include "report/sched/sched-view.h"

/* The notes, then the layout of `perf sched stats report` or, with two sides, of its `diff`. */
void sched_write_text(Output *out, const SchedView *view);

/* Adds the member "scheduler". */
void sched_write_json(Output *out, const SchedView *view);

/* One side makes a table of its own. Two make rows of output/comparison-csv.h. */
void sched_write_csv(Output *out, const SchedView *view);

/* Parts of a page. The last two are of a comparison. */
void sched_write_page(Output *out, const SchedView *view);
void sched_write_largest_changes(Output *out, const SchedView *view);
void sched_say_run_delay(Prose *prose, const SchedView *view);

/* As text, JSON or CSV. */
static inline void sched_write(Output *out, const SchedView *view) {
    (out->format == OUTPUT_JSON  ? sched_write_json
     : out->format == OUTPUT_CSV ? sched_write_csv
                                 : sched_write_text)(out, view);
}
