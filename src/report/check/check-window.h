/* The daemon's side of `counters check`: what a window says of one load, read as `stat` and `topdown` read it. */
#pragma once

#include "report/check/check.h"
#include "store/history.h"

/* It must not be moved once open. A zeroed one may be closed. */
typedef struct CheckWindow {
    Epoch *sum;
    StatCgroups cgroups;
    CountReader reader;
} CheckWindow;

/*
 * `cgroup` is the end of a path, since the daemon may be in another cgroup namespace, or WHOLE_SYSTEM; it is borrowed.
 * Close the window either way.
 */
MUST_CHECK int check_window_open(CheckWindow *window, History *history, uint64_t first_epoch, uint64_t last_epoch,
                                 const char *cgroup, Error *error);
void check_window_close(CheckWindow *window);

/* True if the daemon counts just this event on a PMU. If not, `reason`, which may be NULL, says why. */
bool check_window_has_event(CheckWindow *window, const char *pmu, const char *event, Error *reason);

/* False, with the verdict, if the host has no topdown. */
bool check_window_has_topdown(CheckWindow *window, TopdownFinding *topdown);

/* These fill in the daemon's figures. Where it has none they give the verdict, and return false. */
bool check_window_read_count(CheckWindow *window, CountFinding *count);
bool check_window_read_topdown(CheckWindow *window, TopdownFinding *topdown);
