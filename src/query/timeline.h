/* Run delay over a window, step by step, for the host and for either cgroups or CPUs. */
#pragma once

#include "query/cgroup-tree.h"
#include "query/window.h"

#define TIMELINE_SECTIONS                                                                          \
    (SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_CGROUP_INFO) | SECTION_BIT(SECTION_CPUS) | \
     SECTION_BIT(SECTION_SCHED_CPUS))

#define TIMELINE_CGROUP_LIMIT 1000
/* Steps times series. */
#define TIMELINE_VALUE_LIMIT 1000000

typedef struct TimelineOptions {
    bool by_cpu;
    const char *const *patterns; /* as for cgroup_select(); with none, those whose own tasks waited most */
    size_t n_cgroups;
    int64_t step_ns; /* 0 for a round one that makes at most n_steps */
    size_t n_steps;
} TimelineOptions;

typedef enum SeriesKind {
    SERIES_HOST,
    SERIES_CGROUP,
    SERIES_CPU,
} SeriesKind;

typedef struct Delay {
    uint64_t run_delay_ns;
    uint64_t covered_ns; /* 0 if it was not measured */
} Delay;

typedef struct TimelineSeries {
    SeriesKind kind;
    const char *path; /* a cgroup's, whose descendants count too */
    const char *label;
    uint32_t cpu;
} TimelineSeries;

/* A zeroed Timeline is empty. The host is the first series. */
typedef struct Timeline {
    Span span;
    int64_t step_ns;
    Outline outline;
    CgroupTree tree;
    TimelineSeries *series;
    size_t n_series;
    size_t *series_of_node; /* 0 for a cgroup that has none */
    /* One for each step in which anything was recorded; longer than a step where history is coarser. */
    EpochHeader *points;
    size_t n_points;
    size_t point_capacity;
    Delay *delays;
    size_t delay_capacity;
} Timeline;

/* The window holds TIMELINE_SECTIONS, and outlives the timeline. */
MUST_CHECK int timeline_build(const Window *window, const TimelineOptions *options, Timeline *ret, Error *error);
void timeline_clear(Timeline *timeline);

static inline Delay timeline_delay(const Timeline *timeline, size_t point, size_t series) {
    return timeline->delays[point * timeline->n_series + series];
}

/* The next gap within the window, from *position, which starts at 0. */
bool timeline_next_gap(const Timeline *timeline, size_t *position, Span *ret);
