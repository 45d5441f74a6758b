/* perf's metric expressions: parsing, and evaluation that keeps "not measured" apart from every number. */
#pragma once

#include <math.h>

#include "base/error.h"

#define EXPRESSION_LENGTH_LIMIT 16384
#define EXPRESSION_DEPTH_LIMIT 256

/* A number, or why there is none. Both texts are borrowed, and read as one sentence: `subject`, then `missing`. */
typedef struct Operand {
    double value;
    const char *subject;
    const char *missing; /* NULL if there is a value */
} Operand;

static inline Operand operand_of(double value) {
    return (Operand){.value = value};
}

static inline Operand operand_missing(const char *subject, const char *missing) {
    return (Operand){.subject = subject, .missing = missing};
}

static inline bool operand_is_true(Operand operand) {
    return !operand.missing && operand.value != 0 && !isnan(operand.value);
}

/* What an expression can ask about a name. */
typedef enum Question {
    ASK_VALUE, /* of an event or another metric */
    ASK_LITERAL,
    ASK_HAS_EVENT,
    ASK_SOURCE_COUNT,
    ASK_AGGREGATED,
    ASK_CPUID,
} Question;

/* Names arrive in lower case, unescaped, and with `/` for `@`. A literal keeps its `#`. */
typedef Operand (*ExpressionResolver)(Question question, const char *name, void *context);

typedef struct Expression Expression;

MUST_CHECK int expression_parse(const char *text, Expression **ret, Error *error);
Expression *expression_free(Expression *expression);
DEFINE_CLEANUP(Expression *, expression_free);

/*
 * The result lacks whatever the first operand that it depends on lacks. Only the chosen branch of an `if` is asked
 * about, or both if the condition has no value. Division by zero gives NAN, and so does what depends on that.
 */
Operand expression_evaluate(const Expression *expression, ExpressionResolver resolver, void *context);
