#include "collect/profile/profile-ring.h"

#include <sys/mman.h>

#include "decode/perfdata/perf-sample.h"

/* A record with a long path takes this much. */
#define FULL_MARGIN (PATH_MAX + 128)

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

int sample_ring_open(SampleRing *ring, const CollectContext *context, EventRequest request, size_t size,
                     sd_event_io_handler_t filling, void *userdata, Error *error) {
    size_t data_size = page_size();
    while (data_size < size)
        data_size *= 2;
    request.wakeup_bytes = (uint32_t)(data_size / 4);
    AUTO_CLOSE int fd = opener_open(context->opener, &profile_event_service, &request, error);
    if (fd < 0)
        return fd;

    void *control = mmap(NULL, page_size() + data_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (control == MAP_FAILED)
        return error_set(error, errno == EPERM ? ENOMEM : errno,
                         "cannot map a buffer (%m); kernel.perf_event_mlock_kb and RLIMIT_MEMLOCK limit them");
    *ring = (SampleRing){control, data_size, take_fd(&fd)};
    int r = sd_event_add_io(context->event, &ring->source, ring->fd, EPOLLIN, filling, userdata);
    if (r < 0) {
        sample_ring_close(ring);
        return error_system(error, r, "cannot watch a buffer");
    }
    return 0;
}

void sample_ring_close(SampleRing *ring) {
    if (ring->control) {
        sd_event_source_disable_unref(ring->source);
        munmap(ring->control, page_size() + ring->size);
        close(ring->fd);
    }
    *ring = (SampleRing){0};
}

static int take_records(PerfCursor *cursor, const PerfEvent *layout, PerfOrder *order, RingTally *tally) {
    for (PerfRecord record; perf_record_take(cursor, &record) > 0;) {
        if (record.type == PERF_RECORD_LOST) {
            perf_take_u64(&record.body);
            tally->n_lost += perf_take_u64(&record.body);
        } else if (perf_order_add(order, &record, layout, perf_record_time(layout, &record)) < 0) {
            return -ENOMEM;
        }
        tally->n_samples += record.type == PERF_RECORD_SAMPLE;
        tally->was_throttled |= record.type == PERF_RECORD_THROTTLE;
    }
    return 0;
}

int sample_ring_drain(SampleRing *ring, const PerfEvent *layout, PerfOrder *order, RingTally *tally) {
    if (!ring->control)
        return 0;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    size_t used = (size_t)(head - ring->control->data_tail);
    if (used == 0)
        return 0;
    tally->was_full |= ring->size - used < FULL_MARGIN;

    const char *data = (const char *)ring->control + ring->control->data_offset;
    size_t start = (size_t)(ring->control->data_tail % ring->size);
    size_t before_end = MIN(used, ring->size - start);
    PerfCursor cursor = {data + start, before_end};
    int r = take_records(&cursor, layout, order, tally);

    /* The record at the end of the ring may go on at its beginning. */
    CLEANUP(buffer_clear) Buffer rest = {0};
    if (r == 0 && used > before_end) {
        if (buffer_append(&rest, cursor.at, cursor.left) < 0 || buffer_append(&rest, data, used - before_end) < 0)
            r = -ENOMEM;
        else
            r = take_records(&(PerfCursor){rest.data, rest.size}, layout, order, tally);
    }
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
    return r;
}
