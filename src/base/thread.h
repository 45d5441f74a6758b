#pragma once

#include <pthread.h>
#include <signal.h>

/* pthread_create() for a thread that takes no signal, so that each goes to the one that waits for it. */
static inline int thread_start(pthread_t *id, void *(*run)(void *), void *argument) {
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    int r = pthread_create(id, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return r;
}
