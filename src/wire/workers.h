/*
 * Threads that answer slow requests, so that the event loop never does. A job is a pointer, which travels to a worker
 * and back over a socket pair; whoever received it last owns what it points to.
 */
#pragma once

#include <systemd/sd-event.h>

#include "base/error.h"

#define WORKER_LIMIT 4

typedef struct JobHandlers {
    void (*run)(void *job);    /* on a worker */
    void (*finish)(void *job); /* on the event loop */
} JobHandlers;

typedef struct Workers Workers;

MUST_CHECK int workers_new(sd_event *event, JobHandlers handlers, size_t n_workers, Workers **ret, Error *error);

/* Waits until the submitted jobs have run, and does not finish them. */
Workers *workers_free(Workers *workers);

/* The caller keeps the queue: it has no more jobs unfinished than there are workers. */
bool workers_submit(Workers *workers, void *job);
