/* The main process's side of a reader (collect/reader/reader.h). Nothing here waits for one, or trusts it. */
#pragma once

#include "base/buffer.h"
#include "collect/collector.h"
#include "collect/reader/reader.h"

/* Shared by all jobs of one kind. Fill the first four members. */
typedef struct Dispatcher {
    const CollectContext *context;
    const OpenerService *service;
    sd_event_io_handler_t has_news; /* called when a job can advance */
    void *userdata;
    /* Starting a reader is a call to the opener, for which an epoch must not wait. */
    bool on_hold;
    bool turned_away; /* a start was refused for that reason; the owner resets it */
    int64_t paid_until_ns;
    uint64_t n_started;
} Dispatcher;

/* A zeroed Job is idle. */
typedef struct Job {
    sd_event_source *source; /* owns the socket */
    int64_t started_ns;
    ReaderGreeting greeting;
    bool told_to_go_on;
    int64_t size;
    size_t n_received;
    Buffer answer; /* followed by a NUL */
} Job;

static inline bool job_is_busy(const Job *job) {
    return job->source != NULL;
}

/* False if it must be tried again later. */
bool job_start(Job *job, Dispatcher *dispatcher, const void *request);
void job_clear(Job *job);

enum {
    JOB_WAITING,
    JOB_GREETED, /* comes once; clear the job, or advance it again to have the answer */
    JOB_DONE,
};

/* Takes what has arrived. Returns one of the above or a negative errno; -EFBIG for an answer above the limit. */
MUST_CHECK int job_advance(Job *job, size_t size_limit);

/* The same for a caller that has no use for the greeting. */
MUST_CHECK int job_advance_to_answer(Job *job, size_t size_limit);
