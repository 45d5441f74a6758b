/* The opener's part of the switch probe: it loads and attaches the programs, and keeps nothing of them. */
#pragma once

#include "collect/opener.h"

/* The descriptors that it passes back. Those of the attachments follow; closing them removes the switch probe. */
enum {
    SWITCH_FD_CELLS,
    SWITCH_FD_PAIRS,
    SWITCH_FD_REPORTS,
    SWITCH_FD_COUNTER_PLACES,
    SWITCH_FD_COUNTER_CPUS,
    N_SWITCH_ARRAYS, /* the maps above can be shared as memory */
    SWITCH_FD_COUNTER_EVENTS = N_SWITCH_ARRAYS,
    SWITCH_FD_MKDIRS,
    SWITCH_FD_CLOSE_PROGRAM,
};

/* The reply. The request is empty. Slots are for each half of each CPU. */
typedef struct SwitchLayout {
    uint32_t n_cpus;
    uint32_t n_cell_slots;
    uint32_t n_pair_slots;
    uint64_t map_bytes;
    size_t array_bytes[N_SWITCH_ARRAYS];
} SwitchLayout;

extern const OpenerService switch_loader_service;

/* The tables' sizes on a host with so many CPUs. */
SwitchLayout switch_layout(uint32_t n_cpus);
