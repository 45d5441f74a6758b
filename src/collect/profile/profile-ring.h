/* One event's ring buffer. */
#pragma once

#include "collect/collector.h"
#include "collect/profile/profile-events.h"
#include "decode/perfdata/perf-order.h"

/* A zeroed SampleRing is closed. */
typedef struct SampleRing {
    struct perf_event_mmap_page *control;
    size_t size; /* of the data, which follows the control page */
    int fd;
    sd_event_source *source;
} SampleRing;

/* `size` is rounded up to a power of two of pages. `filling` is called when a quarter of that is used. */
MUST_CHECK int sample_ring_open(SampleRing *ring, const CollectContext *context, EventRequest request, size_t size,
                                sd_event_io_handler_t filling, void *userdata, Error *error);
void sample_ring_close(SampleRing *ring);

typedef struct RingTally {
    uint64_t n_samples;
    uint64_t n_lost; /* records, as the kernel reports them, which it does once there is room again */
    bool was_full;
    bool was_throttled;
} RingTally;

/* Moves the records into the queue, and adds to the tally. Returns 0 or -ENOMEM. */
MUST_CHECK int sample_ring_drain(SampleRing *ring, const PerfEvent *layout, PerfOrder *order, RingTally *tally);
