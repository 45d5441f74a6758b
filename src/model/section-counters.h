/* Performance counters, divided among cgroups and CPUs. Rows count a cgroup's own tasks only. */
#pragma once

#include "model/epoch.h"

/* SECTION_EVENTS: each event that was asked for. The problem is empty, or says why its counts cannot be used. */
enum {
    EVENT_KEY_NAME,
    EVENT_KEY_PROBLEM
};
enum {
    EVENT_HELD_NS
};
extern const Schema events_schema;

/*
 * Why an event's counts cannot be used, or NULL if they can. An event that was sound in any part of a sum is usable:
 * the coverage of its counts tells the rest.
 */
const char *event_problem(const Epoch *epoch, Name event);

/* The values of the three sections of counts. Read a row, or a sum of rows, with count_estimate(). */
enum {
    COUNT_RAW,
    COUNT_SCALED,     /* scaled to the enabled time for each cgroup and CPU, before anything is added */
    COUNT_ENABLED_NS, /* how long the cgroup ran */
    COUNT_RUNNING_NS, /* how much of that the event was counting */
    COUNT_UNSEEN_NS,  /* how much of it COUNT_SCALED leaves out, as nothing was counted there to scale */
    N_COUNT_VALUES,
};

/* Makes the values of one cgroup on one CPU from what was counted. */
void count_scale(uint64_t raw, uint64_t enabled_ns, uint64_t running_ns, uint64_t ret_values[N_COUNT_VALUES]);

/* The count for all of the enabled time. False if the event never counted in it. */
bool count_estimate(const uint64_t values[N_COUNT_VALUES], uint64_t *ret);

/* SECTION_COUNTS_BY_CGROUP and SECTION_COUNT_CELLS. */
enum {
    COUNT_KEY_EVENT,
    COUNT_KEY_CGROUP,
    COUNT_KEY_CELL_CPU
};
extern const Schema counts_by_cgroup_schema;
extern const Schema count_cells_schema;

/* SECTION_COUNTS_BY_CPU: everything on the CPU, the idle task included. */
enum {
    COUNT_KEY_CPU = 1
};
extern const Schema counts_by_cpu_schema;
