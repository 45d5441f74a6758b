/* What `stat` and `topdown` are asked for, and what they find. */
#pragma once

#include "analysis/counts.h"

#define STAT_SIDE_LIMIT 2
#define STAT_REMARK_LIMIT 8

typedef ARRAY_OF(const char *) Words;

typedef struct StatRequest {
    MachineHints hints;
    CpuGrouping grouping;
    /* Patterns, ending with NULL. With none, or `with_default`, the rows of stat_cgroups_add_default() come first. */
    const char *const *cgroups;
    bool with_default;
    size_t n_busiest;
    /* With a level, the columns are the topdown shares and nothing else. */
    unsigned topdown_level;
    /* With neither, everything that was measured, and the default metrics of that. */
    Words events;
    Words metrics;
    bool metrics_only;
    bool totals; /* compare these, whatever the windows' lengths */
} StatRequest;

typedef enum StatKind {
    STAT_EVENT,
    STAT_METRIC,
    STAT_SHARE,
} StatKind;

typedef struct StatColumn {
    StatKind kind;
    const char *name;
    const char *pmu;   /* "" unless there are several */
    const char *title; /* of a metric or a share, as perf prints it */
    const char *unit;
    bool is_time;      /* counted in nanoseconds, which is what programs get */
    double scale;      /* from an event's count to its unit; 1 for the others */
    int decimals;      /* in a table */
    size_t beside;     /* the event on whose line a metric stands, or NO_COLUMN */
    size_t occurrence; /* of an event that perf printed more than once */
} StatColumn;

/* perf gives each event a line, with its first metric; a line for each further one; and those without an event last. */
typedef struct StatLine {
    size_t event; /* either may be NO_COLUMN */
    size_t metric;
    bool continues; /* the line above is of the same event */
} StatLine;

typedef struct StatFigure {
    long double value;  /* an event's count, or a metric in its unit; NAN if there is none */
    const char *reason; /* why there is none; NULL also for a share that the CPU does not define */
    double coverage;    /* percent */
    uint64_t running_ns;
    uint64_t covered_ns; /* the time that a count is for; 0 if that is not known */
    bool is_high;
    bool is_unsupported;
    bool is_idle; /* there was nothing to measure, which needs no explaining */
} StatFigure;

typedef struct StatRow {
    CpuGroup cpus;
    const char *cgroup;
} StatRow;

/* A zeroed StatResult is empty. The last side is the current window; one before it is the baseline. */
typedef struct StatResult {
    CpuGrouping grouping;
    size_t n_sides;
    uint64_t elapsed_ns[STAT_SIDE_LIMIT]; /* 0 if it is not known */
    bool totals;
    bool metrics_only;
    bool has_cgroups;
    bool modifiers_differ; /* so the sides' metrics are not of the same thing */
    StatRow *rows;
    size_t n_rows;
    StatColumn *columns;
    size_t n_columns;
    size_t column_capacity;
    ARRAY_OF(StatLine) lines; /* of each row */
    StatFigure *figures;
    Texts remarks;
    Texts texts;
} StatResult;
