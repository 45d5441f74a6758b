/* Threads that answer slow requests, so that the event loop never does. */
#pragma once

#include <systemd/sd-event.h>

#include "base/error.h"

#define WORKER_LIMIT 4

typedef struct Job Job;

/* Embedded in whatever the work is about. The workers own it from workers_submit() until `finish`. */
struct Job {
    Job *next;
    void (*run)(Job *job, void *worker_context); /* on a worker */
    void (*finish)(Job *job);                    /* on the event loop */
};

typedef struct Workers Workers;

/* One thread for each context. */
MUST_CHECK int workers_new(sd_event *event, void *const *contexts, size_t n_workers, Workers **ret, Error *error);

/* Waits for the jobs that are running, and forgets all others without finishing them. */
Workers *workers_free(Workers *workers);

/* The caller keeps the queue: it has no more jobs unfinished than there are workers. */
void workers_submit(Workers *workers, Job *job);
