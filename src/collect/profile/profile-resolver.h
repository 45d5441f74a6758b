/*
 * From the kernel's records to the rows of the next epoch. A sample whose mappings or symbols are still being fetched
 * is held back for up to 2 s, or 15 s while a large file is read, within 4 MiB, and then counted with the names that it
 * has. If records of tasks are lost, or too many tasks or mappings are known, all are forgotten and looked up again as
 * they are sampled.
 *
 * A sample carries its cgroup's id. Where the perf_event controller is on cgroup v1, the cgroup is instead read from
 * /proc once an epoch for each sampled task, and is unknown for a task that has gone.
 */
#pragma once

#include "base/clock.h"
#include "collect/cgroups/cgroups.h"
#include "collect/profile/profile-symbols.h"
#include "collect/profile/profile-tasks.h"
#include "decode/perfdata/perf-order.h"
#include "decode/unwind/call-chain.h"

#define RESOLVER_PATIENCE_NS (2 * NS_PER_SECOND)
#define RESOLVER_LONGEST_PATIENCE_NS (15 * NS_PER_SECOND)

typedef struct HeldSample HeldSample;

/* Fill the first three members and those that `tasks` and `symbols` ask for. It must not move once it is used. */
typedef struct Resolver {
    const PerfEvent *event;
    const char *event_name;
    Cgroups *cgroups; /* NULL on a host without the v2 hierarchy */
    LiveTasks tasks;
    LiveSymbols symbols;
    PerfOrder order;
    uint64_t gap_end_ns; /* the records of tasks up to here are incomplete */
    HeldSample *held;
    size_t held_bytes;
    CallChain chain; /* of the stack that was last found ready */
    Place *places;
    size_t place_capacity;
    Epoch *rows; /* with cgroups by their ids */
    Name origin[N_PROFILE_ORIGIN_KEYS];
    int64_t next_tidy_ns;
    size_t n_dsos_after_tidy;
    uint64_t n_samples;
    uint64_t n_unnamed;
    uint64_t n_stacks;
    uint64_t n_cut_stacks;
    uint64_t n_restarts;
} Resolver;

void resolver_clear(Resolver *resolver);

/* Call it before filling `order`. */
void resolver_receive(Resolver *resolver);

/* Handles the queued records up to a time. After a gap in the records of tasks, all that was known of them is void. */
MUST_CHECK int resolver_run(Resolver *resolver, uint64_t until_ns, bool missed_tasks, Error *error);

/* Moves the rows so far into the epoch, also out of the resolver if that fails. Returns 0 or -ENOMEM. */
MUST_CHECK int resolver_deliver(Resolver *resolver, Epoch *epoch, uint64_t n_lost);
