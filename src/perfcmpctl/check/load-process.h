/*
 * A process that runs one load when told to, and otherwise sleeps. So whatever is done to it between runs, such as
 * moving it, opening events on it and closing an epoch, takes effect at one point of its work. It dies with its parent.
 */
#pragma once

#include "base/cpuset.h"
#include "perfcmpctl/check/loads.h"

typedef struct LoadProcess {
    pid_t pid; /* 0 if there is none */
    int socket;
} LoadProcess;

typedef struct LoadWork {
    uint64_t n_steps;
    uint64_t n_switches;
} LoadWork;

/* Returns once the load is prepared. Stop it either way. */
MUST_CHECK int load_process_start(LoadProcess *process, const Load *load, const CpuSet *cpus, Error *error);
void load_process_stop(LoadProcess *process);

/* Runs it for so long by the clock, and adds what it did to `work`. */
MUST_CHECK int load_process_run(LoadProcess *process, int64_t duration_ns, LoadWork *work, Error *error);
