/* Which scheduling domains are the same level, across CPUs and across the two sides of a comparison. */
#pragma once

#include "base/quantity.h"
#include "model/section-schedstat.h"

#define SIDE_LIMIT 2
/* On each side. */
#define SCHED_LEVEL_LIMIT 64

typedef struct SchedLevel {
    const char *name; /* borrowed; empty where no side has one */
    uint32_t rank;
} SchedLevel;

/* A zeroed SchedLevels is empty. */
typedef struct SchedLevels {
    SchedLevel levels[SIDE_LIMIT * SCHED_LEVEL_LIMIT];
    size_t n_levels;
    /* For each side, the level of each row of SECTION_SCHED_DOMAINS. */
    uint8_t *level_of_row[SIDE_LIMIT];
    /* Some levels have neither a name nor a span in common, and were paired because both sides have as many. */
    bool paired_by_order;
} SchedLevels;

void sched_levels_clear(SchedLevels *levels);

/* Levels are paired by name and rank, and where a side has no names by the CPUs that they span. Clear it either way. */
MUST_CHECK int sched_levels_build(SchedLevels *levels, const Epoch *const *epochs, size_t n_sides, Error *error);

/* What perf calls it: the name, or else the number. */
Word sched_level_label(const SchedLevel *level);

/* The same, but unique: the second NUMA level is `NUMA#2`. */
Word sched_level_id(const SchedLevels *levels, size_t index);
