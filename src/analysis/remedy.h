/*
 * What to do about a cause of waiting, alike in `why` and in incidents. Each remedy should at least halve the waiting
 * that it is for, and tests/live/test_remedies.py applies them. Where none is sure to, there is none.
 */
#pragma once

#include "analysis/blame.h"
#include "analysis/limit-curve.h"
#include "base/buffer.h"
#include "base/json.h"

#define REMEDY_SECTIONS (CURVE_SECTIONS | SECTION_BIT(SECTION_FACTS) | SECTION_BIT(SECTION_CPUS))

/* A zeroed Remedy is none. A failure for want of memory waits in `failed`. */
typedef struct Remedy {
    Buffer advice;  /* sentences */
    Buffer command; /* one line that follows the advice and is safe to paste; often empty */
    bool failed;
} Remedy;

void remedy_clear(Remedy *remedy);

/* Adds a sentence. */
void remedy_say(Remedy *remedy, const char *format, ...) PRINTF_LIKE(2, 3);

typedef struct Situation {
    const Frame *frame; /* of an epoch with REMEDY_SECTIONS */
    const char *victim; /* NULL if no real cgroup stands for those that waited */
    const Causes *causes;
    const Cause *cause;
    /* What makes a command of perfcmpctl read from the same place, each word after a blank; NULL if nothing can. */
    const char *source_words;
} Situation;

void remedy_for_cause(Remedy *remedy, const Situation *situation);

/* For FIELD_BLOCKED_IO, FIELD_BLOCKED_MEMORY, FIELD_IRQ, FIELD_STOLEN, or else for softirqs. */
void remedy_for_holdup(Remedy *remedy, Field field);

/* Whether the cause's remedy is to let its own threads spread, and no more. */
bool remedy_is_more_cpus(const Situation *situation);

/* For a task that starves behind no known thread. */
void remedy_for_starving(Remedy *remedy);

/* Adds `advice` and `command`. */
void remedy_add_json(const Remedy *remedy, JsonWriter *json);
