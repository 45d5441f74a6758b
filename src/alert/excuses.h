/* Waiting that makes nobody a victim, and that the built-in rules therefore leave out. */
#pragma once

#include "alert/subjects.h"

/* In nanoseconds a second. */
typedef struct Excuse {
    /* Of work that has asked to give way, or behind a program's own parallelism. It is kept out of baselines too. */
    double lasting;
    /* Behind neighbours, in proportion to work that is new. It fades as the baseline takes that work in. */
    double passing;
} Excuse;

typedef struct Excuses {
    Excuse own;
    Excuse total;         /* with descendants */
    bool is_nearly_all;   /* of its own tasks' waiting */
    uint32_t main_waiter; /* the hash of its process that waited most, or 0 */
} Excuses;

/* By cgroup_number(); NULL without memory. */
Excuses *excuses_find(const Frame *frame, Subjects *subjects, const Rule *rule);

void resident_learn(Resident *resident, uint32_t main_waiter);

/* Whether it takes more CPU time than it used to, so that its waiting is of its own making. */
bool is_newcomer(const Baseline *baseline, double cpu_time);
