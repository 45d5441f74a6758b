/*
 * Who held a CPU, at every scale from microseconds to minutes, in constant space and time.
 *
 * Level 0 has the last changes of the running cgroup exactly. Each further level has the running cgroup at the points
 * of a time grid, four times as coarse as the one before, from 16 us to 4 s. A wait is explained from the finest level
 * that reaches back to its start: exactly if that changed no more than 31 times, and else from up to 31 evenly spaced
 * samples.
 */
#pragma once

#include "switch-cells.bpf.h"

#define FINEST_GRID_NS 16384ULL

static __always_inline void timeline_note(struct timeline *timeline, int level, __u64 until_ns) {
    __u32 newest = timeline->newest[level] % TIMELINE_LENGTH;
    if (level == 0 || timeline->levels[level][newest].running != timeline->running)
        newest = (newest + 1) % TIMELINE_LENGTH;
    timeline->newest[level] = newest;
    timeline->levels[level][newest].running = timeline->running;
    timeline->levels[level][newest].until_ns = until_ns;
}

GLOBAL int timeline_note_grids(struct timeline *timeline, __u64 now_ns) {
    __u64 grid_ns = FINEST_GRID_NS;
#pragma nounroll
    for (int level = 1; timeline && level < TIMELINE_LEVELS; level++, grid_ns *= 4) {
        __u64 point_ns = now_ns & -grid_ns;
        if (point_ns <= timeline->since_ns)
            break;
        timeline_note(timeline, level, point_ns);
    }
    return 0;
}

/* Ends the turn of the running cgroup. */
static __always_inline void timeline_hand_over(struct timeline *timeline, __u64 running, __u64 now_ns) {
    timeline_note(timeline, 0, now_ns);
    if ((now_ns ^ timeline->since_ns) >= FINEST_GRID_NS)
        timeline_note_grids(timeline, now_ns);
    timeline->running = running;
    timeline->since_ns = now_ns;
}

GLOBAL __u32 timeline_level_reaching(const struct timeline *timeline, __u64 from_ns) {
    __u32 level = 0;
#pragma nounroll
    for (; timeline && level < TIMELINE_LEVELS - 1; level++)
        if (timeline->levels[level][(timeline->newest[level] + 1U) % TIMELINE_LENGTH].until_ns <= from_ns)
            break;
    return level;
}

GLOBAL int timeline_blame_part(const struct victim *victim, struct switch_cell *cell, __u64 running, __u64 ns) {
    if (victim && cell)
        blame_running(victim, cell, running, victim_scaled(victim, ns));
    return 0;
}

/* Divides a stretch of a wait among those who held the CPU. What no level reaches stays unattributed. */
GLOBAL int timeline_blame(const struct timeline *timeline, const struct victim *victim, struct switch_cell *cell,
                          __u64 from_ns, __u64 to_ns) {
    if (!timeline || from_ns >= to_ns)
        return 0;
    if (to_ns > timeline->since_ns) {
        timeline_blame_part(victim, cell, timeline->running, to_ns - greatest(from_ns, timeline->since_ns));
        to_ns = timeline->since_ns;
    }

    __u64 level = timeline_level_reaching(timeline, from_ns);
    barrier_var(level);
    if (level >= TIMELINE_LEVELS)
        return 0;
    const struct timeline_entry *entries = timeline->levels[level];
    __u32 newest = timeline->newest[level];
#pragma nounroll
    for (__u32 age = 0; age < TIMELINE_LENGTH - 1 && to_ns > from_ns; age++) {
        __u64 start_ns = entries[(newest - age - 1) % TIMELINE_LENGTH].until_ns;
        if (start_ns >= to_ns)
            continue;
        __u64 running = entries[(newest - age) % TIMELINE_LENGTH].running;
        timeline_blame_part(victim, cell, running, to_ns - greatest(start_ns, from_ns));
        to_ns = start_ns;
    }
    return 0;
}
