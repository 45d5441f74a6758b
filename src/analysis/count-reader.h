/*
 * Reads events and evaluates metrics in one row of a window's counts, as one of its PMUs sees them.
 *
 * Groups of counters count at different times. Before a formula is evaluated, each is scaled so that its slots or
 * cycles equal those of the first group that has them. Every ratio is then between counts of the same moments.
 */
#pragma once

#include "analysis/counts.h"
#include "pmu/evaluator.h"

#define READER_TRACE_LIMIT 128

/* Values of Operand.missing that callers tell from the others, by address. */
extern const char missing_event[];       /* the window has no such event */
extern const char missing_did_not_run[]; /* there was nothing to count */
extern const char missing_not_counted[]; /* the same, as far as saved perf output tells */
extern const char missing_unusable[];    /* the event has a problem, which the subject explains */
extern const char missing_divisor[];     /* a metric is not a finite number */

typedef struct EventCount {
    Operand operand; /* why there is no count, or roughly what it is */
    uint64_t count;
    uint64_t running_ns;
    double coverage; /* the share of the time in which it was counting, from 0 to 1 */
    const CountColumn *column;
} EventCount;

/* It must not be moved once open. A zeroed one may be closed. */
typedef struct CountReader {
    Counts counts;
    Evaluator evaluator;
    size_t row; /* NO_ROW before one is chosen: then every event that the window has reads as 1 */
    double *group_factors;
    Operand places[5]; /* how many CPUs, cores and so on there are, once asked */
    /* Since count_reader_begin(): the least coverage of an event that was used, and the events' names. */
    double coverage;
    const char *trace[READER_TRACE_LIMIT];
    size_t n_traced;
} CountReader;

/* Builds the counts, as counts_build() does. Close it either way. */
MUST_CHECK int count_reader_open(CountReader *reader, const Epoch *epoch, const MachineHints *hints,
                                 CpuGrouping grouping, const StatCgroups *cgroups, Error *error);
void count_reader_close(CountReader *reader);

void count_reader_choose(CountReader *reader, size_t row, const char *pmu);
void count_reader_begin(CountReader *reader);

/* From the first group in which the event was counted, unless perf counted it far longer in a later one. */
EventCount count_reader_event(CountReader *reader, const char *name);

/* Just the one that has this many like it before it. */
EventCount count_reader_occurrence(CountReader *reader, const char *name, size_t occurrence);

/* True if any event of the chosen PMU was enabled in the row, or with `counted`, if any counted. */
bool count_reader_pmu_ran(CountReader *reader, bool counted);

/* Unscaled. It lacks a value, too, if a rule withholds it or it is not a finite number. */
Operand count_reader_metric(CountReader *reader, const Metric *metric);

/* True if the metric has a threshold, and the row is beyond it. */
bool count_reader_is_beyond_threshold(CountReader *reader, const Metric *metric);

/* Why a value is missing, as a sentence. */
typedef struct Reason {
    char text[512];
} Reason;

Reason reason_of(Operand operand);
