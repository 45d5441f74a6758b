/* What held tasks up, where that outweighs their waiting for a CPU and so is the answer. */
#pragma once

#include "analysis/frame.h"

typedef struct Holdup {
    /*
     * FIELD_BLOCKED_IO, FIELD_BLOCKED_MEMORY, FIELD_IRQ, FIELD_SOFTIRQ, FIELD_STOLEN or FIELD_SOFTIRQ_WAIT: the largest
     * of its kind. NO_FIELD if there is none.
     */
    Field field;
    const CgroupNode *node; /* on a host, whose own tasks it held up; else NULL */
    Figures figures;
    bool includes_waiting;    /* it leads only together with the waiting behind ksoftirqd */
    const char *softirq_kind; /* in words, where the profile tells */
    const CgroupNode *fellow; /* the other cgroup that was blocked longest on the same, if it was notably */
} Holdup;

static inline bool holdup_is_blocked(const Holdup *holdup) {
    return holdup->field == FIELD_BLOCKED_IO || holdup->field == FIELD_BLOCKED_MEMORY;
}

/* The waiting that the answer would open with. All 0 where it is quiet. */
typedef struct Waiting {
    const CgroupNode *victim; /* of a host; NULL if it is the host's as a whole */
    double rate;
    bool is_ksoftirqds; /* in good part, and so behind the very tasks that softirqs interrupt */
    /* Mostly behind kernel threads, and in good part behind that one. Softirqs then prolong the others' turns too. */
    bool is_behind_ksoftirqd;
} Waiting;

/*
 * Of the cgroups. On a host, of its victim; else of whoever lost more to interrupts than that waiting comes to, or on
 * a quiet host of whoever was held up most.
 */
Holdup holdup_find(const Frame *frame, CgroupSet cgroups, Waiting waiting);

/* Whether interrupts took enough of their CPU time to tell of. */
bool interrupts_are_notable(const Figures *figures);
