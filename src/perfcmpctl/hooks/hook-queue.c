#include "perfcmpctl/hooks/hook-queue.h"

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

int hook_queue_add(HookQueue *queue, const IncidentRecord *record, const Incident *incident, Error *error) {
    char *json = strdup(record->json);
    if (!json)
        return error_no_memory(error);
    queue->records[queue->n_records++] =
        (HookRecord){record->sequence, incident->id, incident_state(incident), incident->time_ns, json};
    return 0;
}

void hook_queue_move(HookQueue *queue, uint64_t sequence) {
    queue->delivered_sequence = sequence;
    queue->progressed = true;
    for (size_t i = 0; i < queue->n_hooks; i++)
        queue->hooks[i].done_sequence = sequence;
}

static const HookRecord *next_record(const HookQueue *queue, const Hook *hook) {
    for (size_t i = 0; i < queue->n_records; i++)
        if (queue->records[i].sequence > hook->done_sequence)
            return &queue->records[i];
    return NULL;
}

/*
 * The hook's time is counted only while it is tried, so that neither a reboot nor a change of the clock uses it up.
 * A record's is its age, so that the backlog of a hook that stays broken does not grow.
 */
static bool is_out_of_time(const HookQueue *queue, const Hook *hook, const HookRecord *record) {
    int64_t limit_ns = queue->options.retry_for_ns, wall_ns = clock_now_ns(CLOCK_REALTIME);
    return hook->failing_ns >= (uint64_t)limit_ns &&
           (record->time_ns <= wall_ns - limit_ns || record->time_ns >= wall_ns + limit_ns);
}

static int64_t retry_delay_ns(uint64_t n_attempts) {
    int64_t delay_ns = FIRST_RETRY_NS;
    for (uint64_t i = 1; i < n_attempts && delay_ns < LONGEST_RETRY_NS; i++)
        delay_ns *= RETRY_GROWTH;
    return MIN(delay_ns, LONGEST_RETRY_NS);
}

static void pass_record(HookQueue *queue, Hook *hook, const HookRecord *record) {
    hook->done_sequence = record->sequence;
    hook->n_attempts = 0;
    queue->progressed = true;
}

static void note_result(HookQueue *queue, Hook *hook, int result, const Error *failure) {
    const HookRecord *record = next_record(queue, hook);
    if (!record || (result < 0 && queue->stopping))
        return;
    if (result >= 0) {
        hook->failing_ns = 0;
        hook->failed_ns = 0;
        pass_record(queue, hook, record);
        return;
    }

    int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
    hook->failing_ns += hook->failed_ns ? (uint64_t)(now_ns - hook->failed_ns) : 0;
    hook->failed_ns = now_ns;
    hook->n_attempts++;
    queue->progressed = true;
    bool again = hook->n_attempts <= queue->options.n_retries && !is_out_of_time(queue, hook, record);
    log_line(again ? LOG_WARNING : LOG_ERR, "hook %s %s on incident %" PRIu64 " (%s), attempt %" PRIu64 "; %s",
             hook->name, failure->message, record->id, record->state, hook->n_attempts,
             again ? "it will be tried again" : "giving up");
    if (again)
        hook->retry_ns = now_ns + retry_delay_ns(hook->n_attempts);
    else
        pass_record(queue, hook, record);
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

static void start(HookQueue *queue, Hook *hook, const HookRecord *record) {
    Error failure;
    CLEANUP(incident_clear) Incident incident = {0};
    AUTO_FREE char *path = text_format("%s/%s", queue->options.folder, hook->name);
    int r = path ? incident_parse(record->json, strlen(record->json), &incident, &failure) : error_no_memory(&failure);
    if (r >= 0)
        r = hook_process_start(&hook->process, path, &incident, (unsigned)hook->n_attempts + 1,
                               queue->options.timeout_ns, &failure);
    if (r < 0)
        note_result(queue, hook, r, &failure);
}

static void drop_backlog(HookQueue *queue, Hook *hook) {
    if (queue->n_records < HOOK_QUEUE_LIMIT || !hook->failed_ns || hook->process.pid)
        return;
    const HookRecord *last = &queue->records[HOOK_QUEUE_LIMIT - HOOK_BACKLOG_LIMIT - 1];
    if (hook->done_sequence >= last->sequence)
        return;
    log_error("hook %s keeps failing; giving up all but its newest %d records", hook->name, HOOK_BACKLOG_LIMIT);
    pass_record(queue, hook, last);
}

static void drop_delivered(HookQueue *queue) {
    uint64_t done_by_all = UINT64_MAX;
    for (size_t i = 0; i < queue->n_hooks; i++)
        done_by_all = MIN(done_by_all, queue->hooks[i].done_sequence);
    size_t n_done = 0;
    for (; n_done < queue->n_records && queue->records[n_done].sequence <= done_by_all; n_done++) {
        queue->delivered_sequence = queue->records[n_done].sequence;
        queue->progressed = true;
        free(queue->records[n_done].json);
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

static bool is_due(const HookQueue *queue, const Hook *hook, int64_t now_ns) {
    return !queue->stopping && !hook->process.pid && hook->retry_ns <= now_ns && next_record(queue, hook);
}

static void start_due(HookQueue *queue, bool failing, int64_t now_ns) {
    for (size_t i = 0; i < queue->n_hooks && count_running(queue) < queue->options.n_jobs; i++) {
        Hook *hook = &queue->hooks[i];
        if ((hook->failed_ns != 0) == failing && is_due(queue, hook, now_ns))
            start(queue, hook, next_record(queue, hook));
    }
}

/* Removing a hook ends its retries. */
static void scan_before_retries(HookQueue *queue, int64_t now_ns) {
    bool retries = false;
    for (size_t i = 0; i < queue->n_hooks; i++)
        retries |= queue->hooks[i].failed_ns && is_due(queue, &queue->hooks[i], now_ns);
    Error error;
    if (retries && hook_queue_scan(queue, &error) < 0)
        log_debug("%s", error.message);
}

int64_t hook_queue_run(HookQueue *queue) {
    if (queue->options.folder)
        reap(queue);
    int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC), next_ns = INT64_MAX;
    scan_before_retries(queue, now_ns);
    for (size_t i = 0; i < queue->n_hooks; i++) {
        hook_process_enforce(&queue->hooks[i].process, now_ns);
        drop_backlog(queue, &queue->hooks[i]);
    }
    /* Hooks that work get the free places first. */
    start_due(queue, false, now_ns);
    start_due(queue, true, now_ns);
    for (size_t i = 0; i < queue->n_hooks; i++) {
        const Hook *hook = &queue->hooks[i];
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
        free(queue->records[--queue->n_records].json);
}
