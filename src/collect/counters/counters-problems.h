/* Why events are not counted, in words that give the cause and the remedy. */
#pragma once

#include "base/buffer.h"
#include "collect/counters/counters-set.h"

/* Why a member of a group has no usable counts on any CPU, or NULL if it has. */
const char *counter_problem(const CounterSet *set, size_t group, size_t member);

bool counter_group_is_paused(const CounterSet *set, size_t group);

/* Why nothing at all is counted, or NULL if something is, or is only paused. */
const char *counter_set_unavailable(const CounterSet *set);

/* Appends a clause for each problem, naming the events and CPUs that it concerns. Returns 0 or -ENOMEM. */
MUST_CHECK int counter_set_describe_problems(const CounterSet *set, const CpuSet *online, const CpuSet *spared,
                                             Buffer *text);
