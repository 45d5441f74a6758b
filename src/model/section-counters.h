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

/* The values of the three sections of counts. */
enum {
    COUNT_RAW,
    COUNT_SCALED,     /* scaled to the enabled time for each cgroup and CPU, before anything is added */
    COUNT_ENABLED_NS, /* how long the cgroup ran */
    COUNT_RUNNING_NS, /* how much of that the event was counting */
    N_COUNT_VALUES,
};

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
