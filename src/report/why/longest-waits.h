/* The longest waits of a window, and who ran during each. */
#pragma once

#include "analysis/blame-text.h"
#include "bpf/threads-shared.h"

#define LONG_WAIT_LIMIT 5

/* Texts are borrowed from the epoch. All three are NULL for the idle task. */
typedef struct Turn {
    const char *path;
    const char *process;
    const char *thread;
    uint64_t ns;
} Turn;

static inline TaskName turn_name(const Turn *turn) {
    return turn->path ? task_name(turn->process, turn->thread) : (TaskName){"no task"};
}

typedef struct LongWait {
    Turn waiter;
    uint32_t cpu;
    int64_t start_ns; /* wall clock */
    uint64_t throttled_ns;
    Turn turns[LONGEST_WAIT_TURNS];
    size_t n_turns;
} LongWait;

/* Longest first. */
typedef struct LongWaits {
    LongWait items[LONG_WAIT_LIMIT];
    size_t n;
} LongWaits;

void long_waits_find(const Epoch *epoch, Scope scope, LongWaits *ret);
