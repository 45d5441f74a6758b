/* The options that `report` and `diff` share, of which `stat` has those that group CPUs. */
#pragma once

#include "perfcmpctl/command.h"
#include "report/sched/sched-write.h"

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

/* A bad one is a usage error. */
MUST_CHECK int sched_options_read(Invocation *invocation, SchedRequest *request, Error *error);

/* --per-core and its kin, or `by_cpu_option`. GROUP_ALL_CPUS if none was given. */
MUST_CHECK int grouping_option_read(Invocation *invocation, const char *by_cpu_option, CpuGrouping *ret, Error *error);
