/* Opens a group of counting events on one CPU, through the opener. */
#pragma once

#include "collect/opener.h"

typedef struct CounterAttributes {
    uint64_t config[3];
    uint32_t type;
    uint8_t exclude_user;
    uint8_t exclude_kernel;
    uint8_t exclude_guest;
} CounterAttributes;

typedef struct CounterRequest {
    uint32_t cpu;
    uint32_t n_events;
    uint8_t pinned;
    CounterAttributes events[OPENER_FD_LIMIT];
} CounterRequest;

extern const OpenerService counters_open_service;

/*
 * Gives each event's descriptor, or the negative errno with which the kernel refused it. The first that opens leads
 * the others, and is disabled. Fails only if the opener does.
 */
MUST_CHECK int counters_open(Opener *opener, const CounterRequest *request, int *ret_fds, Error *error);

/* Reads a group through its leader. Returns how many counts it gave: 0 for a pinned group that found no room. */
MUST_CHECK int counters_read(int leader_fd, uint64_t ret_counts[OPENER_FD_LIMIT]);

/* Switches a group on or off through its leader. */
MUST_CHECK int counters_switch(int leader_fd, bool on);

/* Closes the descriptors among the results of counters_open(). */
void counters_close(int *fds, size_t n);

/*
 * Tells whether a CPU has been offline, even for a moment, after which its events never move again. It is a group that
 * never runs, and that the kernel breaks up then. Asking does not interrupt the CPU. A zeroed one is closed.
 */
typedef struct CpuSentinel {
    bool is_open;
    int fds[2];
} CpuSentinel;

/* Returns 1 if the CPU is on its way out or in. After that or any other refusal, the sentinel stays closed. */
MUST_CHECK int cpu_sentinel_open(CpuSentinel *sentinel, Opener *opener, uint32_t cpu, Error *error);
void cpu_sentinel_close(CpuSentinel *sentinel);
bool cpu_sentinel_saw_unplugging(const CpuSentinel *sentinel);
