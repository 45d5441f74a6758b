#include "wire/workers.h"

#include <assert.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/heap.h"

typedef struct Worker {
    Workers *pool;
    void *context;
    pthread_t thread;
    pthread_t predecessor;
} Worker;

struct Workers {
    pthread_mutex_t lock;
    pthread_cond_t work_waits;
    Job *waiting;
    Job *done;
    bool stopping;
    int wake_fd;
    sd_event_source *wake_source;
    Worker threads[WORKER_LIMIT];
    size_t n_threads;
};

/* NULL when the pool stops. */
static Job *take_job(Workers *workers) {
    pthread_mutex_lock(&workers->lock);
    while (!workers->waiting && !workers->stopping)
        pthread_cond_wait(&workers->work_waits, &workers->lock);
    Job *job = workers->stopping ? NULL : workers->waiting;
    if (job)
        workers->waiting = job->next;
    pthread_mutex_unlock(&workers->lock);
    return job;
}

static void *work(void *argument);

static void *take_over(void *argument) {
    pthread_join(((Worker *)argument)->predecessor, NULL);
    heap_trim();
    return work(argument);
}

/*
 * The small blocks that malloc caches for a thread lie all over the memory that a big job took, and each holds a page.
 * They are freed only when the thread ends. Returns whether another has taken its place.
 */
static bool hand_over(Worker *worker) {
    pthread_mutex_lock(&worker->pool->lock);
    pthread_t successor;
    worker->predecessor = pthread_self();
    bool replaced = !worker->pool->stopping && pthread_create(&successor, NULL, take_over, worker) == 0;
    if (replaced)
        worker->thread = successor;
    pthread_mutex_unlock(&worker->pool->lock);
    return replaced;
}

static void *work(void *argument) {
    Worker *worker = argument;
    Workers *workers = worker->pool;
    pthread_setname_np(pthread_self(), "perfcmpd-query");

    for (Job *job; (job = take_job(workers));) {
        int64_t start_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
        job->run(job, worker->context);

        pthread_mutex_lock(&workers->lock);
        job->next = workers->done;
        workers->done = job;
        pthread_mutex_unlock(&workers->lock);
        eventfd_write(workers->wake_fd, 1);
        if (heap_job_was_big(start_ns) && hand_over(worker))
            break;
    }
    return NULL;
}

static int on_wake(sd_event_source *source, int fd, uint32_t events, void *context) {
    (void)source;
    (void)events;
    Workers *workers = context;
    eventfd_t count;
    eventfd_read(fd, &count);

    pthread_mutex_lock(&workers->lock);
    Job *done = TAKE_PTR(workers->done);
    pthread_mutex_unlock(&workers->lock);
    while (done) {
        Job *job = done;
        done = job->next;
        job->finish(job);
    }
    return 0;
}

int workers_new(sd_event *event, void *const *contexts, size_t n_workers, Workers **ret, Error *error) {
    assert(n_workers <= WORKER_LIMIT);
    Workers *workers = malloc(sizeof *workers);
    if (!workers)
        return error_no_memory(error);
    *workers = (Workers){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .work_waits = PTHREAD_COND_INITIALIZER,
        .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };

    int r = workers->wake_fd < 0
                ? negative_errno()
                : sd_event_add_io(event, &workers->wake_source, workers->wake_fd, EPOLLIN, on_wake, workers);
    while (r >= 0 && workers->n_threads < n_workers) {
        Worker *worker = &workers->threads[workers->n_threads];
        *worker = (Worker){.pool = workers, .context = contexts[workers->n_threads]};
        r = -pthread_create(&worker->thread, NULL, work, worker);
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
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->work_waits);
    pthread_mutex_unlock(&workers->lock);
    for (size_t i = 0; i < workers->n_threads; i++)
        pthread_join(workers->threads[i].thread, NULL);

    sd_event_source_disable_unref(workers->wake_source);
    closep(&workers->wake_fd);
    free(workers);
    return NULL;
}

void workers_submit(Workers *workers, Job *job) {
    pthread_mutex_lock(&workers->lock);
    job->next = workers->waiting;
    workers->waiting = job;
    pthread_cond_signal(&workers->work_waits);
    pthread_mutex_unlock(&workers->lock);
}
