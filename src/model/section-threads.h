/*
 * Waiting by thread. A thread is known by its cgroup, its process's name and its own, in which the numbers of a pool's
 * members are folded (bpf/threads-shared.h).
 */
#pragma once

#include "model/cgroup-set.h"
#include "model/section-blame.h"

#define THREAD_OTHER CGROUP_OTHER

/*
 * SECTION_THREADS: blame as SECTION_BLAME has it, but by thread, estimated, and without sleep. In a large table the
 * lightest rows lose the culprit's thread, then its cgroup, then the victim.
 */
enum {
    THREADS_KEY_KIND,
    THREADS_KEY_VICTIM,
    THREADS_KEY_VICTIM_PROCESS,
    THREADS_KEY_VICTIM_THREAD,
    THREADS_KEY_CULPRIT,
    THREADS_KEY_CULPRIT_PROCESS,
    THREADS_KEY_CULPRIT_THREAD,
    THREADS_KEY_POLICY,
    N_THREADS_KEYS,
};
enum {
    THREADS_NS
};
extern const Schema threads_schema;

/* `SCHED_FIFO` for the kernel's 1; "" for a number that is not known. */
const char *policy_name(uint64_t policy);

/* Whether no CPU weight or limit applies to the policy of this name, which may be NULL. */
bool policy_is_realtime(const char *name);

/*
 * SECTION_LONGEST_WAITS: a few single waits. Each has a row of turn 0 for itself, and one for each turn of a thread
 * that held the CPU meanwhile. The idle task's turns have no names.
 */
enum {
    LONGEST_KEY_CGROUP,
    LONGEST_KEY_PROCESS,
    LONGEST_KEY_THREAD,
    LONGEST_KEY_CPU,
    LONGEST_KEY_SERIAL, /* tells a thread's waits apart */
    LONGEST_KEY_TURN,
    LONGEST_KEY_CULPRIT,
    LONGEST_KEY_CULPRIT_PROCESS,
    LONGEST_KEY_CULPRIT_THREAD,
    N_LONGEST_KEYS,
};
enum {
    LONGEST_NS,
    LONGEST_START_NS, /* wall clock; like the next, of turn 0 only */
    LONGEST_THROTTLED_NS,
    N_LONGEST_VALUES,
};
extern const Schema longest_waits_schema;

/* Waits never merge, so whoever adds up many epochs bounds this section on the way. */
#define LONGEST_ROWS_IN_SUM 4096

bool longest_rows_are_of_one_wait(const uint32_t *a, const uint32_t *b);
