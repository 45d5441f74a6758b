#include "collect/reader/reader-job.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "base/log.h"

/* Twenty readers a second, after a burst of a thousand. */
#define START_COST_NS (50 * NS_PER_MS)
#define BURST_NS (1000 * START_COST_NS)
/* A reader ends itself before this, unless it is stuck in the kernel. */
#define TIMEOUT_NS ((READER_SECONDS_LIMIT + 5) * NS_PER_SECOND)

bool job_start(Job *job, Dispatcher *dispatcher, const void *request) {
    int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
    dispatcher->turned_away |= dispatcher->on_hold;
    if (dispatcher->on_hold || dispatcher->paid_until_ns > now_ns + BURST_NS)
        return false;
    dispatcher->paid_until_ns = MAX(dispatcher->paid_until_ns, now_ns) + START_COST_NS;

    Error error;
    AUTO_CLOSE int fd = opener_open(dispatcher->context->opener, dispatcher->service, request, &error);
    if (fd < 0) {
        log_debug("%s", error.message);
        /* Each waiting sample would otherwise try again at once. */
        dispatcher->on_hold = true;
        return false;
    }
    if (sd_event_add_io(dispatcher->context->event, &job->source, fd, EPOLLIN, dispatcher->has_news,
                        dispatcher->userdata) < 0)
        return false;
    sd_event_source_set_io_fd_own(job->source, true);
    take_fd(&fd);
    job->started_ns = now_ns;
    dispatcher->n_started++;
    return true;
}

void job_clear(Job *job) {
    sd_event_source_disable_unref(job->source);
    buffer_clear(&job->answer);
    *job = (Job){0};
}

/* Fills the part of the stream that begins at `position`. Returns 1 once it is whole, 0 before, or a negative errno. */
static int receive(Job *job, void *part, size_t position, size_t size) {
    while (job->n_received < position + size) {
        size_t have = job->n_received - position;
        ssize_t n = recv(sd_event_source_get_io_fd(job->source), (char *)part + have, size - have, MSG_DONTWAIT);
        if (n == 0)
            return -EPIPE;
        if (n < 0 && errno != EAGAIN)
            return negative_errno();
        if (n < 0)
            return clock_now_ns(CLOCK_MONOTONIC) - job->started_ns > TIMEOUT_NS ? -ETIMEDOUT : 0;
        job->n_received += (size_t)n;
    }
    return 1;
}

static int reported_failure(int64_t result) {
    return result > -4096 ? (int)result : -EPROTO;
}

static int receive_answer(Job *job, size_t size_limit) {
    int r = receive(job, &job->size, sizeof job->greeting, sizeof job->size);
    if (r <= 0)
        return r;
    if (job->size < 0)
        return reported_failure(job->size);
    if ((uint64_t)job->size > size_limit)
        return -EFBIG;

    /* Not grown by doubling, since a table stays as long as its program runs. */
    size_t size = (size_t)job->size;
    if (!job->answer.data)
        job->answer = (Buffer){malloc(size + 1), size, size + 1};
    if (!job->answer.data)
        return -ENOMEM;
    job->answer.data[size] = '\0';
    r = receive(job, job->answer.data, sizeof job->greeting + sizeof job->size, size);
    return r <= 0 ? r : JOB_DONE;
}

int job_advance(Job *job, size_t size_limit) {
    if (job->n_received < sizeof job->greeting) {
        int r = receive(job, &job->greeting, 0, sizeof job->greeting);
        if (r <= 0)
            return r;
        return job->greeting.result < 0 ? reported_failure(job->greeting.result) : JOB_GREETED;
    }
    if (!job->told_to_go_on && send(sd_event_source_get_io_fd(job->source), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        return negative_errno();
    job->told_to_go_on = true;
    return receive_answer(job, size_limit);
}

int job_advance_to_answer(Job *job, size_t size_limit) {
    int r = job_advance(job, size_limit);
    return r == JOB_GREETED ? job_advance(job, size_limit) : r;
}
