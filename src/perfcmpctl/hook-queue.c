#include "perfcmpctl/hook-queue.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/text.h"

#define FIRST_RETRY_NS NS_PER_SECOND
#define RETRY_GROWTH 4
#define LONGEST_RETRY_NS (5 * NS_PER_MINUTE)

static bool is_hook(DIR *folder, const char *name) {
    /* What editors and package managers leave behind keeps its mode. */
    static const char *const ignored[] = {".*",        "*~",       "#*#",      "*.bak",    "*.disabled",
                                          "*.example", "*.dpkg-*", "*.rpmnew", "*.rpmsave"};
    for (size_t i = 0; i < N_ELEMENTS(ignored); i++)
        if (fnmatch(ignored[i], name, 0) == 0)
            return false;
    struct stat status;
    return fstatat(dirfd(folder), name, &status, 0) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111);
}

uint64_t hook_queue_newest(const HookQueue *queue) {
    return queue->n_records > 0 ? queue->records[queue->n_records - 1].sequence : queue->delivered_sequence;
}

static int compare_hooks(const void *a, const void *b) {
    return strcmp(((const Hook *)a)->name, ((const Hook *)b)->name);
}

static int note_hook(HookQueue *queue, const char *name, Error *error) {
    for (size_t i = 0; i < queue->n_hooks; i++)
        if (strcmp(queue->hooks[i].name, name) == 0)
            return 0;
    if (queue->n_hooks == HOOK_LIMIT)
        return error_set(error, E2BIG, "%s holds more than %d hooks", queue->options.folder, HOOK_LIMIT);
    Hook *hook = &queue->hooks[queue->n_hooks++];
    *hook = (Hook){.done_sequence = hook_queue_newest(queue)};
    snprintf(hook->name, sizeof hook->name, "%s", name);
    return 0;
}

int hook_queue_scan(HookQueue *queue, Error *error) {
    if (!queue->options.folder)
        return 0;
    AUTO_CLOSEDIR DIR *folder = opendir(queue->options.folder);
    if (!folder)
        return error_system(error, errno, "cannot read the hooks in %s", queue->options.folder);

    size_t n_kept = 0;
    for (size_t i = 0; i < queue->n_hooks; i++)
        if (queue->hooks[i].process.pid || is_hook(folder, queue->hooks[i].name))
            memmove(&queue->hooks[n_kept++], &queue->hooks[i], sizeof(Hook));
    queue->n_hooks = n_kept;

    int r = 0;
    for (const struct dirent *entry; r >= 0 && (entry = readdir(folder));)
        if (is_hook(folder, entry->d_name))
            r = note_hook(queue, entry->d_name, error);
    qsort(queue->hooks, queue->n_hooks, sizeof(Hook), compare_hooks);
    return r;
}

void hook_queue_add(HookQueue *queue, uint64_t sequence, Incident *incident) {
    queue->records[queue->n_records++] = (IncidentEntry){.incident = *incident, .sequence = sequence};
    *incident = (Incident){0};
}

void hook_queue_move(HookQueue *queue, uint64_t sequence) {
    queue->delivered_sequence = sequence;
    queue->progressed = true;
    for (size_t i = 0; i < queue->n_hooks; i++)
        queue->hooks[i].done_sequence = sequence;
}

static const IncidentEntry *next_record(const HookQueue *queue, const Hook *hook) {
    for (size_t i = 0; i < queue->n_records; i++)
        if (queue->records[i].sequence > hook->done_sequence)
            return &queue->records[i];
    return NULL;
}

static void note_result(HookQueue *queue, Hook *hook, int result, const Error *failure) {
    const IncidentEntry *record = next_record(queue, hook);
    if (!record || (result < 0 && queue->stopping))
        return;
    bool again = result < 0 && hook->n_attempts <= queue->options.n_retries;
    if (result < 0)
        log_line(again ? LOG_WARNING : LOG_ERR, "hook %s %s on incident %" PRIu64 " (%s), attempt %u; %s", hook->name,
                 failure->message, record->incident.id, incident_state(&record->incident), hook->n_attempts,
                 again ? "it will be tried again" : "giving up");
    if (again) {
        int64_t delay_ns = FIRST_RETRY_NS;
        for (unsigned i = 1; i < hook->n_attempts; i++)
            delay_ns = MIN(delay_ns * RETRY_GROWTH, LONGEST_RETRY_NS);
        hook->retry_ns = clock_now_ns(CLOCK_MONOTONIC) + delay_ns;
        return;
    }
    hook->done_sequence = record->sequence;
    hook->n_attempts = 0;
    queue->progressed = true;
}

/* As the subreaper, this process also inherits what hooks leave behind. */
static void reap(HookQueue *queue) {
    for (siginfo_t child = {0}; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid;
         child.si_pid = 0) {
        size_t i = 0;
        while (i < queue->n_hooks && queue->hooks[i].process.pid != child.si_pid)
            i++;
        Error failure;
        if (i < queue->n_hooks)
            note_result(queue, &queue->hooks[i], hook_process_finish(&queue->hooks[i].process, &failure), &failure);
        else
            waitpid(child.si_pid, NULL, 0);
    }
}

static void start(HookQueue *queue, Hook *hook, const IncidentEntry *record) {
    Error failure;
    AUTO_FREE char *path = text_format("%s/%s", queue->options.folder, hook->name);
    hook->n_attempts++;
    int r = path ? hook_process_start(&hook->process, path, &record->incident, hook->n_attempts,
                                      queue->options.timeout_ns, &failure)
                 : error_no_memory(&failure);
    if (r < 0)
        note_result(queue, hook, r, &failure);
}

static void drop_delivered(HookQueue *queue) {
    uint64_t done_by_all = UINT64_MAX;
    for (size_t i = 0; i < queue->n_hooks; i++)
        done_by_all = MIN(done_by_all, queue->hooks[i].done_sequence);
    size_t n_done = 0;
    for (; n_done < queue->n_records && queue->records[n_done].sequence <= done_by_all; n_done++) {
        queue->delivered_sequence = queue->records[n_done].sequence;
        queue->progressed = true;
        incident_clear(&queue->records[n_done].incident);
    }
    queue->n_records -= n_done;
    memmove(queue->records, queue->records + n_done, queue->n_records * sizeof queue->records[0]);
}

static size_t count_running(const HookQueue *queue) {
    size_t n_running = 0;
    for (size_t i = 0; i < queue->n_hooks; i++)
        n_running += queue->hooks[i].process.pid != 0;
    return n_running;
}

int64_t hook_queue_run(HookQueue *queue) {
    if (queue->options.folder)
        reap(queue);
    int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC), next_ns = INT64_MAX;
    for (size_t i = 0; i < queue->n_hooks; i++) {
        Hook *hook = &queue->hooks[i];
        const IncidentEntry *record = queue->stopping ? NULL : next_record(queue, hook);
        hook_process_enforce(&hook->process, now_ns);
        if (record && !hook->process.pid && hook->retry_ns <= now_ns && count_running(queue) < queue->options.n_jobs)
            start(queue, hook, record);
        if (hook->process.pid || hook->retry_ns > now_ns)
            next_ns = MIN(next_ns, hook->process.pid ? hook->process.deadline_ns : hook->retry_ns);
    }
    drop_delivered(queue);
    return next_ns;
}

void hook_queue_clear(HookQueue *queue) {
    queue->stopping = true;
    int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; i < queue->n_hooks; i++)
        if (!queue->hooks[i].process.timed_out)
            queue->hooks[i].process.deadline_ns = now_ns;
    /* One that even SIGKILL does not end is left to whoever ends us. */
    while (count_running(queue) > 0 && clock_now_ns(CLOCK_MONOTONIC) < now_ns + 3 * HOOK_GRACE_NS) {
        hook_queue_run(queue);
        nanosleep(&(struct timespec){.tv_nsec = 10 * NS_PER_MS}, NULL);
    }
    while (queue->n_records > 0)
        incident_clear(&queue->records[--queue->n_records].incident);
}
