/* What `why` tells of threads and of single waits. */
#pragma once

#include "output/prose.h"
#include "report/why/why.h"

/* Each adds a paragraph on those that the answer opens with, if there is anything to say. */
void why_say_waiters(Prose *prose, const Why *why);
void why_say_longest_wait(Prose *prose, const Why *why);

/* A sentence, with so many of those who ran meanwhile. */
void why_say_wait(Prose *prose, const LongWait *wait, size_t n_turns_told);

/* The threads that waited, and those that held the CPU. */
void why_write_thread_tables(const Why *why, const Causes *causes, Output *out);

/* A screen of text: the threads that waited, those that held the CPU, and the longest waits. */
void why_write_threads(const Why *why, Output *out);

void why_add_longest_waits_json(const Why *why, JsonWriter *json);
