/* Each CPU has a buffer of its own, so records arrive out of order. This queue keeps copies and sorts them by time. */
#pragma once

#include "base/buffer.h"
#include "decode/perfdata/perf-file.h"

typedef struct QueuedRecord QueuedRecord;

/* A zeroed PerfOrder is empty. */
typedef struct PerfOrder {
    Buffer bodies;
    QueuedRecord *records;
    size_t n_records;
    size_t capacity;
    uint64_t latest_ns; /* of all that were ever added */
} PerfOrder;

void perf_order_clear(PerfOrder *order);

/* Returns 0 or -ENOMEM. */
MUST_CHECK int perf_order_add(PerfOrder *order, const PerfRecord *record, const PerfEvent *event, uint64_t time_ns);

/* The memory that the waiting records take. */
size_t perf_order_size(const PerfOrder *order);

typedef int (*PerfOrderVisitor)(const PerfRecord *record, const PerfEvent *event, uint64_t time_ns, void *context,
                                Error *error);

/* Visits and drops the records up to a time; equal times keep their order. A negative result empties the queue. */
MUST_CHECK int perf_order_flush(PerfOrder *order, uint64_t until_ns, PerfOrderVisitor visit, void *context,
                                Error *error);
