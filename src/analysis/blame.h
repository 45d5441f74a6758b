/* The causes of a cgroup's run delay: blame, which is stored between single cgroups, rolled up the tree. */
#pragma once

#include "analysis/frame.h"
#include "base/array.h"

/* The threads of one name, and an estimate of their time. */
typedef struct TaskShare {
    const char *process;
    const char *thread;
    uint64_t ns;
    const char *policy; /* of threads that held the CPU */
    /* Of threads that waited: the thread that they waited behind most, if any, and for what share of their time. */
    const char *culprit_process;
    const char *culprit_thread;
    double culprit_share;
} TaskShare;

bool task_is_ksoftirqd(const TaskShare *task);

/* Largest first. What they leave of the total has no name. */
typedef struct TaskShares {
    const TaskShare *items;
    size_t n;
} TaskShares;

typedef struct Cause {
    CauseKind kind;
    /* Who held the CPU, or whose limit it was; NULL where there is nobody to name. */
    const char *path;
    uint64_t ns;
    /* For `self`: the descendant that held the CPU for most of that time, if one did. */
    const char *mostly;

    /* Only where the culprit (`mostly`, or else `path`) stands for many cgroups: see analysis/blame-groups.h. */
    const char *group;           /* what to call them */
    const char *workload;        /* the key that they share, if that is what joins them */
    const struct Cause *members; /* of a neighbour: those that are known singly, largest first */
    size_t n_members;

    TaskShares tasks; /* that held the CPU: see analysis/blame-tasks.h */
} Cause;

/* Largest first. They add up to run_delay_ns: whatever blame does not explain is unattributed. */
typedef struct Causes {
    Cause *items;
    size_t n_items;
    size_t capacity;
    uint64_t run_delay_ns;
    uint64_t by_kind[N_CAUSE_KINDS];

    ARRAY_OF(Cause) insiders; /* who held the CPU, for each `self` cause of a scope of cgroups */
    /* What groups point to. */
    Cause *members;
    Names texts;

    bool knows_tasks;
    TaskShares waiters;
    TaskShare *tasks; /* what all the lists point to */
} Causes;

void causes_clear(Causes *causes);

/*
 * Waiting behind any of the scope's cgroups is `self`; for the host, a task's waiting behind another of the very same
 * cgroup is. Texts are borrowed from the epoch and from the scope. Clear the causes after a failure too.
 */
MUST_CHECK int blame_causes(const Epoch *epoch, Scope scope, Causes *causes, Error *error);

/* Adds time to a cause, and to the totals. */
MUST_CHECK int causes_add(Causes *causes, CauseKind kind, const char *path, uint64_t ns, Error *error);

void causes_sort(Cause *items, size_t n_items);

static inline uint64_t causes_waited_ns(const Causes *causes) {
    return causes->run_delay_ns - causes->by_kind[CAUSE_ASLEEP];
}

/* The largest cause that is real waiting, or NULL. */
const Cause *causes_main(const Causes *causes);

/* The largest of a cause's real-time threads, if together they held the CPU for most of it; else NULL. */
const TaskShare *cause_realtime_task(const Cause *cause);
