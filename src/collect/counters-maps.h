/* The BPF maps through which the switch hook divides counts among cgroups. */
#pragma once

#include "base/error.h"

struct bpf_object;

#define N_COUNTER_MAPS 4

/* In the order in which the hook's loader passes their descriptors back. */
extern const char *const counter_map_names[N_COUNTER_MAPS];

/* Sizes the maps of an object that is open but not yet loaded. */
MUST_CHECK int counter_maps_prepare(struct bpf_object *object, uint32_t n_possible_cpus, Error *error);
