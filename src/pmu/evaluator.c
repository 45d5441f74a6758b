#include "pmu/evaluator.h"

struct CachedResult {
    uint64_t round;
    Operand result;
};

int evaluator_prepare(Evaluator *evaluator, Error *error) {
    evaluator->cached = calloc(evaluator->catalogue->metrics.n + 1, sizeof *evaluator->cached);
    return evaluator->cached ? 0 : error_no_memory(error);
}

void evaluator_clear(Evaluator *evaluator) {
    free(TAKE_PTR(evaluator->cached));
}

static Operand answer_cpuid(const CpuId *cpuid, const char *pattern) {
    if (!cpuid->text[0])
        return operand_missing("the CPU", "is not known");
    int matches = cpuid_matches(cpuid, pattern);
    return matches < 0 ? operand_missing("the CPU", "could not be told, for lack of memory") : operand_of(matches);
}

static Operand answer(Question question, const char *name, void *context) {
    Evaluator *evaluator = context;
    const Catalogue *catalogue = evaluator->catalogue;
    if (question == ASK_CPUID)
        return answer_cpuid(&catalogue->cpuid, name);

    const Metric *metric =
        question == ASK_VALUE ? catalogue_metric(catalogue, name, evaluator->unit, evaluator->origin) : NULL;
    /* A loaded metric that is named like an event does not change what a built-in formula means. */
    if (!metric || (evaluator->origin == ORIGIN_BUILT_IN && metric->key.origin == ORIGIN_LOADED))
        return evaluator->resolver(question, name, evaluator->context);

    CachedResult *cached = &evaluator->cached[metric - catalogue->metrics.items];
    if (cached->round == evaluator->round)
        return cached->result;
    if (evaluator->depth >= METRIC_NESTING_LIMIT)
        return operand_missing(metric->key.name, "is nested in too many other metrics");

    *cached = (CachedResult){evaluator->round, operand_missing(metric->key.name, "is defined in terms of itself")};
    Origin outer_origin = evaluator->origin;
    evaluator->origin = metric->key.origin;
    evaluator->depth++;
    cached->result = expression_evaluate(metric->formula, answer, evaluator);
    evaluator->depth--;
    evaluator->origin = outer_origin;
    return cached->result;
}

Operand evaluator_run(Evaluator *evaluator, const Expression *expression, Origin origin) {
    evaluator->round++;
    evaluator->origin = origin;
    return expression_evaluate(expression, answer, evaluator);
}

const char *evaluator_rule(Evaluator *evaluator, const Metric *metric, bool withholding) {
    const Catalogue *catalogue = evaluator->catalogue;
    for (size_t i = 0; i < catalogue->rules.n; i++) {
        const MetricRule *rule = &catalogue->rules.items[i];
        if (rule->withholds == withholding && catalogue_unit_covers(rule->unit, evaluator->unit) &&
            metric_is_among(metric, rule->applies_to) &&
            operand_is_true(evaluator_run(evaluator, rule->condition, ORIGIN_BUILT_IN)))
            return rule->text;
    }
    return NULL;
}
