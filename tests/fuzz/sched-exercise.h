/* Takes scheduler statistics that a parser accepted through the queries and the renderers. */
#pragma once

#include "report/diff/host-changes.h"
#include "report/sched/sched-build.h"
#include "report/sched/sched-write.h"

static inline void sched_exercise(const Epoch *epoch) {
    static const Style plain = {"", "", "", "", "", "", 0};
    AUTO_FCLOSE FILE *out = fopen("/dev/null", "we");
    const SchedRequest requests[] = {
        {.epochs = {epoch}, .grouping = GROUP_BY_CPU},
        {.epochs = {epoch, epoch}, .grouping = GROUP_BY_CORE},
        {.epochs = {epoch, epoch}, .grouping = GROUP_ALL_CPUS},
    };
    for (size_t i = 0; out && i < N_ELEMENTS(requests); i++) {
        CLEANUP(sched_view_clear) SchedView view = {requests[i]};
        view.request.changed_only = true;
        if (sched_view_build(&view, &(Error){""}) >= 0)
            sched_write(&(Output){OUTPUT_TEXT, out, &plain}, &view);
    }

    CLEANUP(host_changes_clear) HostChanges host = {0};
    if (host_changes_find(&host, epoch, epoch) >= 0 && host.n_changes > 0)
        abort();
}
