/* The opener's part of the switch hook: it loads and attaches the programs, and keeps nothing of them. */
#pragma once

#include "collect/opener.h"

/* The descriptors that it passes back. Those of the attachments follow; closing them removes the hook. */
enum {
    HOOK_FD_CELLS,
    HOOK_FD_PAIRS,
    HOOK_FD_REPORTS,
    HOOK_FD_COUNTER_PLACES,
    HOOK_FD_COUNTER_CPUS,
    N_HOOK_ARRAYS, /* the maps above can be shared as memory */
    HOOK_FD_COUNTER_EVENTS = N_HOOK_ARRAYS,
    HOOK_FD_BIRTHS,
    HOOK_FD_CLOSE_PROGRAM,
};

/* The reply. The request is empty. Slots are for each half of each CPU. */
typedef struct HookLayout {
    uint32_t n_cpus;
    uint32_t n_cell_slots;
    uint32_t n_pair_slots;
    uint64_t map_bytes;
    size_t array_bytes[N_HOOK_ARRAYS];
} HookLayout;

extern const OpenerService hook_service;

/* The tables' sizes on a host with so many CPUs. */
HookLayout hook_layout(uint32_t n_cpus);
