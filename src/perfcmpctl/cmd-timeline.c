#include "perfcmpctl/commands.h"
#include "perfcmpctl/output.h"
#include "perfcmpctl/source.h"
#include "render/timeline.h"
#include "render/window-heading.h"

#define DEFAULT_CGROUPS 8

static int read_options(Invocation *invocation, TimelineOptions *options, Error *error) {
    uint64_t n_top = *invocation->cgroups ? TIMELINE_CGROUP_LIMIT : DEFAULT_CGROUPS;
    int r = option_number(invocation, "top", 0, TIMELINE_CGROUP_LIMIT, &n_top, error);
    *options = (TimelineOptions){
        .by_cpu = option_given(invocation, "cpus"),
        .patterns = invocation->cgroups,
        .n_cgroups = (size_t)n_top,
        .n_steps = timeline_columns(invocation->format == OUTPUT_TEXT ? output_style()->width : 0),
    };
    if (r >= 0)
        r = option_duration(invocation, "step", &options->step_ns, error);
    if (r < 0)
        return r;
    if (options->by_cpu && (*invocation->cgroups || option_given(invocation, "top")))
        return usage_error(invocation, error,
                           "--cpus shows every CPU and no cgroups, so it takes no --cgroup or --top");
    return 0;
}

static int run(Invocation *invocation, Error *error) {
    TimelineOptions options;
    CLEANUP(window_clear) Window window = {0};
    CLEANUP(timeline_clear) Timeline timeline = {0};
    int r = read_options(invocation, &options, error);
    if (r >= 0)
        r = source_window(invocation, TIMELINE_SECTIONS, &window, error);
    if (r >= 0)
        r = timeline_build(&window, &options, &timeline, error);
    if (r < 0)
        return r;

    if (invocation->format == OUTPUT_JSON) {
        JsonWriter json = {0};
        window_add_json(&json, "window", &window);
        timeline_add_json(&timeline, &json);
        return output_json(&json, error);
    }
    if (invocation->format == OUTPUT_CSV) {
        timeline_print_csv(&timeline, stdout);
        return 0;
    }
    output_page(invocation);
    window_print_heading(stdout, "Window", &window);
    return timeline_print(&timeline, output_style(), stdout, error);
}

const Command timeline_command = {
    .name = "timeline",
    .summary = "Draw run delay over a window, for the host and its worst cgroups or each CPU",
    .examples = "  perfcmpctl timeline --last 6h\n"
                "  perfcmpctl timeline --around deploy --window 5m --cpus\n"
                "  perfcmpctl timeline --last 15m --step 1s --csv\n",
    .takes = TAKES_QUERY | TAKES_CGROUP,
    .options =
        (const Option[]){
            {"cpus", 0, NULL, "a heat map of the CPUs instead of cgroups"},
            {"top", 'n', "N", "the N cgroups that waited most (default 8)"},
            {"step", 0, "DURATION", "the time that a column stands for (default: to fit)"},
            {0},
        },
    .run = run,
};
