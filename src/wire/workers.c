#include "wire/workers.h"

#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/socket.h>

enum {
    LOOP_END,
    WORKER_END
};

struct Workers {
    JobHandlers handlers;
    int sockets[2];
    sd_event_source *source;
    pthread_t threads[WORKER_LIMIT];
    size_t n_threads;
};

static bool send_job(int socket, void *job) {
    return TEMP_FAILURE_RETRY(send(socket, &job, sizeof job, MSG_NOSIGNAL)) > 0;
}

/* NULL when the pool stops. */
static void *receive_job(int socket) {
    void *job = NULL;
    return TEMP_FAILURE_RETRY(recv(socket, &job, sizeof job, 0)) > 0 ? job : NULL;
}

static void *work(void *argument) {
    const Workers *workers = argument;
    int socket = workers->sockets[WORKER_END];
    pthread_setname_np(pthread_self(), "perfcmpd-query");
    for (void *job; (job = receive_job(socket));) {
        workers->handlers.run(job);
        send_job(socket, job);
        /* Or the daemon would hold, for good, the memory that its largest query once took. */
        malloc_trim(0);
    }
    return NULL;
}

static int on_job_done(sd_event_source *source, int socket, uint32_t events, void *workers) {
    (void)source;
    (void)events;
    void *job = receive_job(socket);
    if (job)
        ((Workers *)workers)->handlers.finish(job);
    return 0;
}

int workers_new(sd_event *event, JobHandlers handlers, size_t n_workers, Workers **ret, Error *error) {
    assert(n_workers <= WORKER_LIMIT);
    Workers *workers = malloc(sizeof *workers);
    if (!workers)
        return error_no_memory(error);
    *workers = (Workers){.handlers = handlers, .sockets = {-1, -1}};

    int r = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, workers->sockets) < 0
                ? negative_errno()
                : sd_event_add_io(event, &workers->source, workers->sockets[LOOP_END], EPOLLIN, on_job_done, workers);
    while (r >= 0 && workers->n_threads < n_workers) {
        r = -pthread_create(&workers->threads[workers->n_threads], NULL, work, workers);
        workers->n_threads += r >= 0;
    }
    if (r < 0) {
        workers_free(workers);
        return error_system(error, r, "cannot start the query threads");
    }
    *ret = workers;
    return 0;
}

Workers *workers_free(Workers *workers) {
    if (!workers)
        return NULL;
    shutdown(workers->sockets[LOOP_END], SHUT_WR);
    for (size_t i = 0; i < workers->n_threads; i++)
        pthread_join(workers->threads[i], NULL);

    sd_event_source_disable_unref(workers->source);
    closep(&workers->sockets[LOOP_END]);
    closep(&workers->sockets[WORKER_END]);
    free(workers);
    return NULL;
}

bool workers_submit(Workers *workers, void *job) {
    return send_job(workers->sockets[LOOP_END], job);
}
