/* A condition on how a field differs between two windows, such as `run_delay>+20%`. */
#pragma once

#include "analysis/change.h"
#include "model/field.h"

typedef enum ConditionKind {
    CONDITION_PERCENT,    /* run_delay>+20% */
    CONDITION_DIFFERENCE, /* p99>+2ms */
    CONDITION_LEVEL,      /* p99>5ms, of the second window alone */
} ConditionKind;

typedef struct Condition {
    Field field; /* a time, if it is on the time elapsed */
    bool on_elapsed;
    ConditionKind kind;
    bool above; /* or below */
    bool or_equal;
    double bound;
    bool per_second; /* the bound says so */
} Condition;

#define ELAPSED_NAME "elapsed"

MUST_CHECK int condition_parse(const char *text, Condition *ret, Error *error);

typedef enum Outcome {
    OUTCOME_NOT_MET,
    OUTCOME_MET,
    OUTCOME_NOISE, /* met by the figures, but they differ no more than epochs do anyway */
    OUTCOME_NOT_MEASURED,
} Outcome;

Outcome condition_judge(const Condition *condition, const Change *change);
