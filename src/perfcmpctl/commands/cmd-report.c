#include "output/window-heading.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/commands/sched-options.h"
#include "perfcmpctl/source.h"
#include "perfcmpctl/terminal.h"
#include "report/sched/sched-build.h"

static int run(Invocation *invocation, Error *error) {
    CLEANUP(sched_view_clear) SchedView view = {0};
    CLEANUP(window_clear) Window window = {0};
    int r = sched_options_read(invocation, &view.request, error);
    if (r >= 0)
        r = source_window(invocation, SCHED_VIEW_SECTIONS, &window, error);
    if (r < 0)
        return r;
    if (window.origin && !epoch_measured(window.sum, SECTION_SCHED_CPUS))
        return error_set(error, ENODATA, "%s holds no scheduler statistics", window.origin);

    view.request.epochs[0] = window.sum;
    if (view.request.grouping == GROUP_ALL_CPUS)
        view.request.grouping = GROUP_BY_CPU;
    r = sched_view_build(&view, error);
    if (r < 0)
        return r;
    Output *out = output_begin(invocation);
    output_window(out, "window", "Window:", &window);
    output_text(out, "\n");
    sched_write(out, &view);
    return 0;
}

const Command report_command = {
    .name = "report",
    .summary = "Show the scheduler statistics of one window or file",
    .examples = "  perfcmpctl report --last 5m -C 0-3\n"
                "  perfcmpctl report -i perf.data\n"
                "  (cat /proc/schedstat; sleep 10; cat /proc/schedstat) | perfcmpctl report -i -\n",
    .takes = TAKES_QUERY,
    .options = (const Option[]){SCHED_OPTIONS, {0}},
    .run = run,
};
