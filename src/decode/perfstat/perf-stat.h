/*
 * Saved output of `perf stat -x` or `perf stat -j`, as one epoch. Each row of CPUs, such as a core, becomes as many
 * made-up CPUs as it had, and its counts go to the first. Unlike the daemon's, a cgroup's counts include its
 * descendants.
 */
#pragma once

#include "model/section-facts.h"

#define PERF_STAT_EVENT_LIMIT 2048
#define PERF_STAT_CELL_LIMIT 2000000

/* Present in such an epoch only: what its rows cover, as cpu_grouping_name() has it, or PERF_STAT_EVERYTHING. */
#define FACT_PERF_STAT_ROWS "perf_stat.rows"
#define PERF_STAT_EVERYTHING "all"

static inline bool perf_stat_saved(const Epoch *epoch) {
    return facts_get(epoch, FACT_PERF_STAT_ROWS) != NULL;
}

/* Followed by an event's name: its unit. Unless that is `ns`, the counts are in millionths of it. */
#define FACT_PERF_STAT_UNIT "perf_stat.unit."
#define PERF_STAT_UNIT_PARTS 1000000

/*
 * Followed by a name such as `retiring`: an event that stands for a topdown share that perf printed without its counts.
 * The values are these, and mean nothing where more than one reading was added up.
 */
#define PERF_STAT_SHARE "saved-share."
enum {
    SAVED_SHARE_READINGS,
    SAVED_SHARE_PARTS, /* of a percent, above -SAVED_SHARE_OFFSET, as perf prints negative shares too */
    SAVED_SHARE_COVERAGE_PARTS,
};
#define SAVED_SHARE_OFFSET 100

/* Also true for perf stat's plain table, so that reading it can say what to do instead. */
bool perf_stat_recognises(const char *text, size_t size);

/* Intervals are added up. Where an event occurs twice, the names tell the groups apart as PlannedEvent's do. */
MUST_CHECK int perf_stat_read(const char *text, size_t size, Epoch **ret, Error *error);
