/* What `why` tells of threads and of single waits. */
#pragma once

#include "output/prose.h"
#include "report/why/why.h"

/* Each adds a paragraph on those that the answer opens with, if there is anything to say. */
void why_say_waiters(Prose *prose, const Why *why);
void why_say_longest_wait(Prose *prose, const Why *why);

/* A page of text: the threads that waited, those that held the CPU, and the longest waits. */
void why_write_threads(const Why *why, Output *out);

void why_add_longest_waits_json(const Why *why, JsonWriter *json);
