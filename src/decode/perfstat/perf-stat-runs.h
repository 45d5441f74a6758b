/*
 * Makes sure that a file holds one run of perf stat. Only --append heads each run; `2>>FILE` and `cat` leave no sign
 * but the counts themselves, and one run may have an event twice too.
 */
#pragma once

#include "decode/perfstat/perf-stat-line.h"

typedef struct RunCount {
    uint64_t key; /* of its event, CPUs and cgroup */
    uint64_t running_ns;
    double running_percent;
} RunCount;

typedef struct RunStep {
    uint32_t key; /* the low half */
    uint32_t line_number;
} RunStep;

/* A zeroed RunCheck has seen nothing. */
typedef struct RunCheck {
    const char *scope; /* NULL before the first count */
    char separator;
    int64_t time_ns;
    bool has_ended; /* the caller has seen the heading of another run */
    bool in_summary;
    RunCount first; /* with its running time in all intervals */
    /* The rest is for a file without intervals. */
    RunStep *steps;
    size_t n_steps;
    size_t capacity;
    double percent_sum;
    bool times_vary;
} RunCheck;

void run_check_clear(RunCheck *check);

/* Returns 1 for a count to use, and 0 for one of the summary after the intervals. */
MUST_CHECK int run_check_add(RunCheck *check, const PerfStatLine *line, size_t line_number, Error *error);

/* After the last line. */
MUST_CHECK int run_check_finish(const RunCheck *check, Error *error);
