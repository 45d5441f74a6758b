/* One line of `perf stat -x` or `perf stat -j`. */
#pragma once

#include "base/error.h"
#include "model/section-facts.h"

#define PERF_STAT_LINE_LIMIT 8192

typedef enum Reading {
    READING_COUNTED,
    READING_NOT_COUNTED,
    READING_NOT_SUPPORTED,
} Reading;

/* The texts point into `storage`. */
typedef struct PerfStatLine {
    int64_t time_ns; /* the end of its interval, with -I; otherwise 0 */
    /* What the line covers: "cpu", "core", "cache", "die", "socket", "node", or "" for everything. */
    const char *scope;
    uint32_t place[N_TOPOLOGY_KEYS]; /* TOPOLOGY_UNKNOWN where its label does not tell */
    uint32_t n_cpus;
    Reading reading;
    long double value;
    const char *unit;
    const char *event;
    const char *cgroup; /* "" without one */
    uint64_t running_ns;
    double running_percent;
    char storage[PERF_STAT_LINE_LIMIT];
} PerfStatLine;

/*
 * Returns 1 for a line with a count, and 0 for any other that may stand in such a file: a comment, a metric, a summary,
 * a prompt or a warning. A line that begins like a count and is none gives -EBADMSG, and one of a kind that cannot be
 * used -ENOTSUP.
 */
MUST_CHECK int perf_stat_line_parse(const char *text, size_t length, PerfStatLine *ret, Error *error);
