/* One line of `perf stat -x` or `perf stat -j`. */
#pragma once

#include "base/error.h"
#include "base/slice.h"
#include "model/section-facts.h"

#define PERF_STAT_LINE_LIMIT 8192

typedef enum Reading {
    READING_COUNTED,
    READING_NOT_COUNTED,
    READING_NOT_SUPPORTED,
} Reading;

typedef enum LineKind {
    LINE_OTHER, /* a comment, a summary, a prompt, a warning, or a metric that is no share */
    LINE_COUNT,
    /* perf's default output hides the topdown events, and has these instead. `event` is the title. */
    LINE_GROUP, /* TopdownL1 (cpu_core) */
    LINE_SHARE, /* %  tma_retiring */
} LineKind;

/* The texts point into `storage`. Zero it before a file's first line. */
typedef struct PerfStatLine {
    char separator;  /* of the last count, or a brace for JSON */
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
    double running_percent; /* NAN for a share that does not repeat its group's */
    char storage[PERF_STAT_LINE_LIMIT];
} PerfStatLine;
