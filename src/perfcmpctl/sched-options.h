/* The options that `report` and `diff` share. */
#pragma once

#include "perfcmpctl/command.h"
#include "render/sched.h"

/* clang-format off */
#define SCHED_OPTIONS                                                                   \
    {"verbose", 'v', NULL, "describe each row instead of naming it"},                   \
    {"cpu", 'C', "LIST", "count only these CPUs in the scheduler tables, as in 0-3,8"}, \
    {"changed", 0, NULL, "hide scheduler rows that did not move"},                      \
    {"per-cpu", 0, NULL, "after the summary, show each CPU"},                           \
    {"per-core", 0, NULL, "... each core"},                                             \
    {"per-cache", 0, NULL, "... each last-level cache"},                                \
    {"per-die", 0, NULL, "... each die"},                                               \
    {"per-socket", 0, NULL, "... each socket"},                                         \
    {"per-node", 0, NULL, "... each NUMA node"}
/* clang-format on */

/* A zeroed SchedOptions is empty. It must not be copied, as the request points into it. */
typedef struct SchedOptions {
    SchedRequest request; /* without its epochs */
    SchedFormat format;
    CpuSet cpus;
} SchedOptions;

void sched_options_clear(SchedOptions *options);

/* A bad one is a usage error. */
MUST_CHECK int sched_options_read(Invocation *invocation, SchedOptions *options, Error *error);
