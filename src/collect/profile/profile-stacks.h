/* The stack probe (bpf/stacks.bpf.c): loading it, and reading the one ring that all CPUs write to. */
#pragma once

#include "collect/collector.h"
#include "decode/perfdata/perf-order.h"

#define STACK_RATE_LIMIT 5000

/* A zeroed StackProbe is not running. It must not move while it is. */
typedef struct StackProbe {
    struct ring_buffer *ring;
    OpenerFds opened;
    sd_event_source *source;
    PerfEvent layout;
    PerfOrder *order; /* during a drain */
} StackProbe;

extern const OpenerService stack_probe_service;

/* `rate` is for the whole host. `filling` is called when the ring wants draining. Stop it after a failure too. */
MUST_CHECK int stack_probe_start(StackProbe *probe, const CollectContext *context, uint32_t rate,
                                 sd_event_io_handler_t filling, void *userdata, Error *error);
void stack_probe_stop(StackProbe *probe);

/* Has it run at each sample of an event, if it is running at all. Returns 0 or a negative errno. */
MUST_CHECK int stack_probe_attach(const StackProbe *probe, int event_fd);

/* Moves its samples into the queue. Returns 0 or -ENOMEM. */
MUST_CHECK int stack_probe_drain(StackProbe *probe, PerfOrder *order);
