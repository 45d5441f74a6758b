/* Threads by name, as the kernel side of the switch probe and the daemon both see them. */
#pragma once

#include <stdbool.h>

#include "tables-shared.h"

#define THREAD_NAME_SIZE 16

/* Unless it ends the name of a thread, a number is a pool's only after one of these: `sha256sum` is no pool. */
static inline bool name_char_separates(char c) {
    return c == '-' || c == '_' || c == '/' || c == ':' || c == '#' || c == ' ';
}

static inline bool name_char_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Zero it first. Its members are volatile so that the verifier need not follow their values through the loop. */
struct folded_name {
    char text[THREAD_NAME_SIZE];
    volatile __u32 length;
    volatile __u32 tail; /* where the digits at the end begin */
    volatile bool in_number;
    volatile bool after_separator;
};

/*
 * Gives the members of a pool one name: `worker-*` for `worker-17`. `is_own_name` says that a thread has a name other
 * than its process's, so that `worker17` folds and `python3` does not.
 */
static inline void thread_name_fold(const char *name, bool is_own_name, struct folded_name *folded) {
    folded->tail = is_own_name ? 0 : THREAD_NAME_SIZE;
    for (__u32 i = 0; is_own_name && i < THREAD_NAME_SIZE - 1 && name[i]; i++)
        if (!name_char_is_digit(name[i]))
            folded->tail = i + 1;
    for (__u32 i = 0; i < THREAD_NAME_SIZE - 1 && name[i]; i++) {
        char c = name[i];
        bool goes_on = folded->in_number;
        folded->in_number = name_char_is_digit(c) && (goes_on || folded->after_separator || i >= folded->tail);
        if (!folded->in_number || !goes_on)
            folded->text[folded->length++ % THREAD_NAME_SIZE] = (char)(folded->in_number ? '*' : c);
        folded->after_separator = name_char_separates(c);
    }
}

/* The names are folded. The idle task is all zeros. */
struct switch_thread {
    __u64 cgroup;
    char process[THREAD_NAME_SIZE];
    char name[THREAD_NAME_SIZE];
    __u64 policy;
};

enum thread_pair_kind {
    THREAD_PAIR_HELD,      /* by a thread, or by the idle task */
    THREAD_PAIR_THROTTLED, /* the culprit has only a cgroup, as for SWITCH_PAIR_THROTTLED */
    THREAD_PAIR_DEADLINE,
    THREAD_PAIR_UNKNOWN,
};

/* An estimate of how long one thread waited behind another. The row's id is a hash of both, and its tag the kind. */
struct thread_pair {
    struct table_row row;
    __u64 ns;
    struct switch_thread victim;
    struct switch_thread culprit;
};

/* The pairs in which the culprit is named. The others keep the totals of victims. */
#define THREAD_PAIRS_FOR_ALL(n_slots) ((n_slots) / 4 * 3)

#define LONGEST_WAIT_ROWS 16
#define LONGEST_WAIT_TURNS 8

/* The longest wait of the threads of one name. The row's id is their hash. Rows are searched, not chained. */
struct longest_wait {
    struct table_row row;
    __u64 start_ns; /* CLOCK_MONOTONIC */
    __u64 ns;
    __u64 throttled_ns;
    __u64 n_turns;
    struct switch_thread thread;
    /* Who ran, in order. Once all are taken, a thread's further turns add to its last. */
    struct wait_turn {
        struct switch_thread thread;
        __u64 hash;
        __u64 ns;
    } turns[LONGEST_WAIT_TURNS];
};
