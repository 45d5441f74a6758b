/* One run of a hook: a process group of its own, which does not outlive the run. */
#pragma once

#include "alert/incident.h"

#define HOOK_GRACE_NS (2 * NS_PER_SECOND)

/* A zeroed HookProcess is not running. Times are of CLOCK_MONOTONIC. */
typedef struct HookProcess {
    pid_t pid;
    int64_t deadline_ns;
    bool timed_out;
} HookProcess;

/* The record is its standard input; what it prints goes to our standard error. */
MUST_CHECK int hook_process_start(HookProcess *process, const char *path, const Incident *incident, unsigned attempt,
                                  int64_t timeout_ns, Error *error);

/* Past the deadline, sends the group SIGTERM, and after a grace SIGKILL. */
void hook_process_enforce(HookProcess *process, int64_t now_ns);

/*
 * Call it when the process has ended but is not yet reaped, while its number cannot be reused. Kills what is left of
 * the group, and says how the run failed if it did.
 */
MUST_CHECK int hook_process_finish(HookProcess *process, Error *error);
