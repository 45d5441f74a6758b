#include "decode/perfdata/perf-order.h"

#include "base/array.h"

struct QueuedRecord {
    uint64_t time_ns;
    size_t body_at; /* grows with each record, so it also tells the order of arrival */
    const PerfEvent *event;
    uint32_t type;
    uint16_t misc;
    uint16_t body_size;
};

void perf_order_clear(PerfOrder *order) {
    buffer_clear(&order->bodies);
    free(order->records);
    *order = (PerfOrder){0};
}

int perf_order_add(PerfOrder *order, const PerfRecord *record, const PerfEvent *event, uint64_t time_ns) {
    size_t body_at = order->bodies.size;
    if (ARRAY_RESERVE(order->records, order->capacity, order->n_records + 1) < 0 ||
        buffer_append(&order->bodies, record->body.at, record->body.left) < 0)
        return -ENOMEM;
    order->records[order->n_records++] =
        (QueuedRecord){time_ns, body_at, event, record->type, record->misc, (uint16_t)record->body.left};
    order->latest_ns = MAX(order->latest_ns, time_ns);
    return 0;
}

size_t perf_order_size(const PerfOrder *order) {
    return order->bodies.size + order->n_records * sizeof *order->records;
}

static int compare_times(const void *a, const void *b) {
    const QueuedRecord *left = a;
    const QueuedRecord *right = b;
    return left->time_ns != right->time_ns ? COMPARE(left->time_ns, right->time_ns)
                                           : COMPARE(left->body_at, right->body_at);
}

static int visit_due(const PerfOrder *order, uint64_t until_ns, PerfOrderVisitor visit, void *context, Error *error) {
    AUTO_FREE QueuedRecord *due = malloc(order->n_records * sizeof *due);
    if (!due)
        return error_no_memory(error);
    size_t n_due = 0;
    for (size_t i = 0; i < order->n_records; i++)
        if (order->records[i].time_ns <= until_ns)
            due[n_due++] = order->records[i];
    ARRAY_SORT(due, n_due, compare_times);

    for (size_t i = 0; i < n_due; i++) {
        PerfRecord record = {due[i].type, due[i].misc, {order->bodies.data + due[i].body_at, due[i].body_size}};
        int r = visit(&record, due[i].event, due[i].time_ns, context, error);
        if (r < 0)
            return r;
    }
    return 0;
}

int perf_order_flush(PerfOrder *order, uint64_t until_ns, PerfOrderVisitor visit, void *context, Error *error) {
    if (order->n_records == 0)
        return 0;
    int r = visit_due(order, until_ns, visit, context, error);

    size_t n_left = 0;
    order->bodies.size = 0;
    for (size_t i = 0; r == 0 && i < order->n_records; i++) {
        QueuedRecord record = order->records[i];
        if (record.time_ns <= until_ns)
            continue;
        memmove(order->bodies.data + order->bodies.size, order->bodies.data + record.body_at, record.body_size);
        record.body_at = order->bodies.size;
        order->bodies.size += record.body_size;
        order->records[n_left++] = record;
    }
    order->n_records = n_left;
    return r;
}
