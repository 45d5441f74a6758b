/* One field over a window, step by step, for the host and for either cgroups or CPUs. */
#pragma once

#include "analysis/series.h"
#include "window/window.h"

#define TIMELINE_CGROUP_LIMIT 1000

typedef struct TimelineOptions {
    Field field;
    bool by_cpu;
    const char *const *patterns; /* as for cgroup_select(); with none, those whose own tasks had most */
    uint64_t n_cgroups;
    int64_t step_ns; /* 0 for a round one that makes at most n_steps */
    size_t n_steps;
} TimelineOptions;

/* A zeroed Timeline is empty. */
typedef struct Timeline {
    Field field;
    Span span;
    int64_t step_ns;
    Outline outline;
    Frame frame;   /* of the whole window */
    Series series; /* the host is the first line */
} Timeline;

static inline SectionMask timeline_sections(Field field) {
    return field_sections(field) | SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_CGROUP_INFO) | FRAME_CPU_SECTIONS;
}

/* The window has those sections, and outlives the timeline. Clear that after a failure too. */
MUST_CHECK int timeline_build(Timeline *timeline, const Window *window, const TimelineOptions *options, Error *error);
void timeline_clear(Timeline *timeline);

/* One that makes at most so many steps of the span, and is no shorter than its epochs. */
int64_t timeline_round_step(const EpochHeader *header, size_t n_steps);

/* NULL for the host or a CPU. */
static inline const CgroupNode *timeline_cgroup(const Timeline *timeline, const Line *line) {
    return cgroup_tree_find(&timeline->frame.tree, line->scope.cgroups.n_paths ? line->scope.cgroups.paths[0] : NULL);
}

/* The next gap within the window, from *position, which starts at 0. */
bool timeline_next_gap(const Timeline *timeline, size_t *position, Span *ret);
