#include "report/timeline/timeline.h"

#include <string.h>

#include "analysis/cgroup-select.h"
#include "base/clock.h"

void timeline_clear(Timeline *timeline) {
    outline_clear(&timeline->outline);
    frame_clear(&timeline->frame);
    series_clear(&timeline->series);
}

#define VALUE_LIMIT 1000000

static int add_cpus(Timeline *timeline, Error *error) {
    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    if (frame_add_cpus(&timeline->frame, &cpus) < 0)
        return error_no_memory(error);
    CPUSET_FOREACH(cpu, &cpus)
        if (series_add_line(&timeline->series, (Scope){.is_cpu = true, .cpu = cpu}, timeline->field) < 0)
            return error_no_memory(error);
    return 0;
}

static int add_cgroups(Timeline *timeline, const TimelineOptions *options, Error *error) {
    const Frame *frame = &timeline->frame;
    CLEANUP(cgroup_selection_clear) CgroupSelection selection = {0};
    bool by_name = options->patterns && *options->patterns;
    int r = by_name ? cgroup_select(&selection, &frame->epoch, 1, options->patterns, error) : 0;
    /* Ranked with their descendants, slices would crowd out the workloads in them. The root is the host. */
    AUTO_FREE RankedCgroup *ranked = r < 0 ? NULL : frame_rank(frame, timeline->field, !by_name);
    if (!ranked)
        return r < 0 ? r : error_no_memory(error);
    for (size_t i = 0; i < frame->tree.n_nodes && timeline->series.n_lines <= options->n_cgroups; i++) {
        const CgroupNode *node = ranked[i].node;
        bool is_wanted = by_name ? cgroup_set_find(selection.named, node->path) != NULL
                                 : ranked[i].value > 0 && strcmp(node->path, "/") != 0;
        if (is_wanted && series_add_line(&timeline->series, (Scope){cgroup_alone(node)}, timeline->field) < 0)
            return error_no_memory(error);
    }
    return 0;
}

int64_t timeline_round_step(const EpochHeader *header, size_t n_steps) {
    static const int64_t steps_ms[] = {10,      20,      50,      100,      200,      500,      1000,
                                       2000,    3000,    5000,    10000,    15000,    20000,    30000,
                                       60000,   120000,  180000,  300000,   600000,   900000,   1200000,
                                       1800000, 3600000, 7200000, 10800000, 14400000, 21600000, 43200000};
    /* Epochs and windows are a hair longer or shorter than their round lengths. */
    int64_t least_ns =
        MAX(span_length(header->span) / (int64_t)n_steps, (int64_t)(header->covered_ns / header->n_epochs));
    least_ns -= least_ns / 128;
    for (size_t i = 0; i < N_ELEMENTS(steps_ms); i++)
        if (steps_ms[i] * NS_PER_MS >= least_ns)
            return steps_ms[i] * NS_PER_MS;
    return (least_ns / NS_PER_DAY + 1) * NS_PER_DAY;
}

int timeline_build(Timeline *timeline, const Window *window, const TimelineOptions *options, Error *error) {
    const EpochHeader *header = &window->sum->header;
    if (!header->wall_start_ns)
        return error_set(error, ENODATA, "a timeline needs the daemon or a recording; this file is one window");
    *timeline =
        (Timeline){options->field, header->span, options->step_ns ?: timeline_round_step(header, options->n_steps)};
    timeline->series.value_limit = VALUE_LIMIT;
    int r = frame_build(&timeline->frame, window->sum, FRAME_SECTIONS, error);
    if (r < 0)
        return r;
    if (timeline->frame.host.of[options->field].covered_ns == 0)
        return error_set(error, ENODATA, "%s was not measured in this window; `perfcmpctl status` tells why",
                         fields[options->field].phrase);

    if (series_add_line(&timeline->series, (Scope){0}, options->field) < 0)
        return error_no_memory(error);
    if (options->by_cpu)
        r = add_cpus(timeline, error);
    else if (!field_is_host_only(options->field))
        r = add_cgroups(timeline, options, error);
    if (r >= 0)
        r = window->history->outline(window->history, &timeline->outline, error);
    return r < 0 ? r : series_read(&timeline->series, window->history, timeline->span, timeline->step_ns, error);
}

bool timeline_next_gap(const Timeline *timeline, size_t *position, Span *ret) {
    const Outline *outline = &timeline->outline;
    while (++*position < outline->n_stretches) {
        *ret = (Span){outline->stretches[*position - 1].span.end_ns, outline->stretches[*position].span.start_ns};
        if (span_overlap(*ret, timeline->span) > 0)
            return true;
    }
    return false;
}
