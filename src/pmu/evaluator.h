/* Evaluates metrics that refer to one another, for one PMU. What events and literals stand for is up to a resolver. */
#pragma once

#include "pmu/catalogue.h"

#define METRIC_NESTING_LIMIT 32

typedef struct CachedResult CachedResult;

/* Start with `Evaluator evaluator = {catalogue, unit, oracle, context}`, then call evaluator_prepare(). */
typedef struct Evaluator {
    const Catalogue *catalogue;
    const char *unit;
    ExpressionResolver resolver;
    void *context;

    CachedResult *cached;
    uint64_t round;
    Origin origin;
    unsigned depth;
} Evaluator;

MUST_CHECK int evaluator_prepare(Evaluator *evaluator, Error *error);
void evaluator_clear(Evaluator *evaluator);

/*
 * Names of metrics in the expression mean those of `origin` where both have one. Each metric is evaluated at most once
 * in a call, and nothing is cached between calls.
 */
Operand evaluator_run(Evaluator *evaluator, const Expression *expression, Origin origin);

/* Unscaled, and without regard to rules. */
static inline Operand evaluator_metric(Evaluator *evaluator, const Metric *metric) {
    return evaluator_run(evaluator, metric->formula, metric->key.origin);
}

/* The text of the first rule of that kind that holds for the metric, or NULL. */
const char *evaluator_rule(Evaluator *evaluator, const Metric *metric, bool withholding);
