/*
 * What `counters check` found, and the rules that it judges by.
 *
 * Between agreement and a mismatch lies what a sound machine can also give, as when a count is scaled up from part of
 * the time. That is left unchecked: a pass proves something, and so does a mismatch.
 */
#pragma once

#include "analysis/topdown.h"
#include "base/array.h"

/* Of several, the last in this order holds for the whole. */
typedef enum Verdict {
    VERDICT_NOT_MEASURED, /* the host has no such figure */
    VERDICT_PASSED,
    VERDICT_UNCHECKED,
    VERDICT_MISMATCH,
} Verdict;

typedef struct Finding {
    const char *load;
    char pmu[PMU_NAME_LIMIT];
    double coverage; /* the daemon's, from 0 to 1; NAN if it has no figure */
    uint64_t running_ns;
    Verdict verdict;
    bool needs_time; /* it is unchecked, and a longer run may change that */
    Reason reason;   /* empty for a pass */
} Finding;

typedef struct CountFinding {
    Finding finding;
    const char *event;
    bool is_known; /* the expected count is worked out from the load's code, and not read from the thread's event */
    bool has_expected;
    uint64_t expected;
    uint64_t count;      /* the daemon's */
    uint64_t n_switches; /* of the load */
} CountFinding;

typedef struct TopdownFinding {
    Finding finding;
    TmaNode expected;
    TmaNode alternative; /* may lead in its place; often the same */
    double percent[N_TMA_COMMON];
} TopdownFinding;

/* A zeroed Check is empty. */
typedef struct Check {
    ARRAY_OF(CountFinding) counts;
    ARRAY_OF(TopdownFinding) topdown;
    bool is_hybrid;
    Error obstacle; /* why it did not get to its end; empty if it did */
} Check;

void check_clear(Check *check);

/* Gives any verdict but a pass. */
void finding_set(Finding *finding, Verdict verdict, bool needs_time, const char *format, ...) PRINTF_LIKE(4, 5);

/* These need the daemon's figures and the expected ones. */
void count_finding_judge(CountFinding *count);
void topdown_finding_judge(TopdownFinding *topdown);

Verdict check_counts_verdict(const Check *check);
Verdict check_topdown_verdict(const Check *check);
/* Never VERDICT_NOT_MEASURED. */
Verdict check_verdict(const Check *check);
