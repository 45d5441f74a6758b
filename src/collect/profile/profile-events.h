/* Opening the events that sample a CPU and follow its tasks, which takes the opener's privileges. */
#pragma once

#include "collect/opener.h"
#include "decode/perfdata/perf-file.h"

#define SAMPLING_RATE_LIMIT 2000

typedef struct EventRequest {
    uint32_t cpu;
    uint32_t type;
    uint64_t config;
    uint64_t period;       /* 0 leaves it to the kernel to reach the rate */
    uint32_t rate;         /* 0 asks for the records of forks, execs and mappings instead of samples */
    uint32_t wakeup_bytes; /* the descriptor is readable once its ring holds this much */
    uint32_t with_cgroup;
    uint32_t with_branches;
    uint32_t exclude_guest;
} EventRequest;

/* Yields one descriptor, of an event that is already enabled. */
extern const OpenerService profile_event_service;

/* How the records of such an event are laid out. */
PerfEvent event_request_layout(const EventRequest *request);

/* One of perf's generic names, or rNNN. */
MUST_CHECK int sampling_event_parse(const char *name, PerfEvent *ret, Error *error);
