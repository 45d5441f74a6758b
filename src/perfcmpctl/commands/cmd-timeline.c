#include "output/window-heading.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/source.h"
#include "perfcmpctl/terminal.h"
#include "report/timeline/timeline-write.h"

#define DEFAULT_CGROUPS 8

static int read_options(Invocation *invocation, TimelineOptions *options, Error *error) {
    *options = (TimelineOptions){
        .field = FIELD_RUN_DELAY,
        .by_cpu = option_given(invocation, "cpus"),
        .patterns = invocation->cgroups,
        .n_cgroups = *invocation->cgroups ? TIMELINE_CGROUP_LIMIT : DEFAULT_CGROUPS,
        .n_steps = timeline_columns(invocation->format == OUTPUT_TEXT ? output_style()->width : 0),
    };
    int r = option_number(invocation, "top", 0, TIMELINE_CGROUP_LIMIT, &options->n_cgroups, error);
    if (r >= 0)
        r = option_duration(invocation, "step", &options->step_ns, error);
    if (r >= 0)
        r = option_field(invocation, "metric", !*invocation->cgroups, &options->field, error);
    if (r < 0 || !options->by_cpu)
        return r;
    if (*invocation->cgroups || option_given(invocation, "top"))
        return usage_error(invocation, error,
                           "--cpus shows every CPU and no cgroups, so it takes no --cgroup or --top");
    if (!field_is_by_cpu(options->field))
        return usage_error(invocation, error, "%s is not measured by CPU", fields[options->field].metric);
    return 0;
}

static int run(Invocation *invocation, Error *error) {
    TimelineOptions options;
    CLEANUP(window_clear) Window window = {0};
    CLEANUP(timeline_clear) Timeline timeline = {0};
    int r = read_options(invocation, &options, error);
    if (r >= 0)
        r = source_window(invocation, timeline_sections(options.field), &window, error);
    if (r >= 0)
        r = timeline_build(&timeline, &window, &options, error);
    if (r < 0)
        return r;
    Output *out = output_begin(invocation);
    output_window(out, "window", "Window", &window);
    if (out->format == OUTPUT_TEXT)
        return timeline_draw(&timeline, out, error);
    timeline_write_data(&timeline, out);
    return 0;
}

const Command timeline_command = {
    .name = "timeline",
    .summary = "Draw run delay or another metric over a window, for the host and its worst cgroups or each CPU",
    .examples = "  perfcmpctl timeline --last 6h\n"
                "  perfcmpctl timeline --around deploy --window 5m --cpus\n"
                "  perfcmpctl timeline --last 15m --step 1s --csv\n",
    .takes = TAKES_QUERY | TAKES_CGROUP,
    .options =
        (const Option[]){
            {"metric", 'm', "NAME", "what to draw: any metric of a rule (default run_delay)"},
            {"cpus", 0, NULL, "a heat map of the CPUs instead of cgroups"},
            {"top", 'n', "N", "the N cgroups that had most of it (default 8)"},
            {"step", 0, "DURATION", "the time that a column stands for (default: to fit)"},
            {0},
        },
    .run = run,
};
