/* The opener's part of the switch hook: it loads and attaches the programs, and keeps nothing of them. */
#pragma once

#include "collect/counters-maps.h"
#include "collect/opener.h"

/* The descriptors that it passes back. Those of the attachments follow; closing them removes the hook. */
enum {
    HOOK_FD_CLOSE_PROGRAM,
    HOOK_FD_CELLS,
    HOOK_FD_PAIRS,
    HOOK_FD_REPORTS,
    HOOK_FD_BIRTHS,
    HOOK_FD_FIRST_COUNTER_MAP,
    HOOK_FD_FIRST_LINK = HOOK_FD_FIRST_COUNTER_MAP + N_COUNTER_MAPS,
};

/* The reply. The request is empty. Slots are for each half of each CPU. */
typedef struct HookLayout {
    uint32_t n_cpus;
    uint32_t n_cell_slots;
    uint32_t n_pair_slots;
    uint64_t map_bytes;
} HookLayout;

extern const OpenerService hook_service;

/* The tables' sizes on a host with so many CPUs. */
HookLayout hook_layout(uint32_t n_cpus);
