/* The opener's part of the switch probe: it loads and attaches the programs, and makes the maps that they need later.
 */
#pragma once

#include "collect/opener.h"
#include "collect/switch/switch-tables.h"

/* The descriptors that it passes back. Those of the attachments follow; closing them removes the switch probe. */
enum {
    SWITCH_FD_CELLS = TABLE_CELLS,
    SWITCH_FD_PAIRS = TABLE_PAIRS,
    SWITCH_FD_COUNTER_PLACES = TABLE_PLACES,
    SWITCH_FD_THREADS = TABLE_THREADS,
    SWITCH_FD_LONGEST = TABLE_LONGEST,
    SWITCH_FD_TABLES,
    SWITCH_FD_REPORTS,
    SWITCH_FD_COUNTER_CPUS,
    N_SWITCH_ARRAYS, /* the maps above can be shared as memory */
    SWITCH_FD_COUNTER_EVENTS = N_SWITCH_ARRAYS,
    SWITCH_FD_NEWS,
    SWITCH_FD_CLOSE_PROGRAM,
};

typedef struct SwitchLoadRequest {
    uint32_t n_present_cpus; /* the highest one's number plus 1 */
    uint32_t n_rows[TABLE_KINDS];
    uint32_t by_cpu_controller;
} SwitchLoadRequest;

/* The reply. */
typedef struct SwitchLayout {
    uint32_t n_possible_cpus;
    uint32_t cpu_state_bytes;
    uint64_t map_bytes;
    size_t array_bytes[N_SWITCH_ARRAYS];
    bool sees_interrupts;
} SwitchLayout;

extern const OpenerService switch_loader_service;

/* Replaces an extension, and passes it back. With no rows it only removes the old one. */
typedef struct SwitchExtendRequest {
    uint32_t kind;
    uint32_t half;
    uint32_t n_rows;
} SwitchExtendRequest;

extern const OpenerService switch_extend_service;

/* Makes the state of a CPU that was not present at the start. The request is its number, as a uint32_t. */
extern const OpenerService switch_add_cpu_service;
