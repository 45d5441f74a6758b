/*
 * An incident is two records in the store, firing and resolved, and the daemon runs no user commands. So a follower
 * polls for records by sequence number, twice an epoch but between 2 and 20 times a second, and runs the hooks itself.
 * Its cursor is saved after a hook has ended, so a follower that dies in between delivers that record again.
 */
#include "perfcmpctl/hooks/alerts-follow.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/log.h"
#include "base/text.h"
#include "perfcmpctl/hooks/hook-cursor.h"
#include "perfcmpctl/source.h"
#include "report/alerts/incidents.h"

#define SHORTEST_POLL_NS (50 * NS_PER_MS)
#define LONGEST_POLL_NS (500 * NS_PER_MS)
#define SSH_RETRY_NS (10 * NS_PER_SECOND)

typedef struct Follower {
    Invocation *invocation;
    HookQueue queue;
    char *cursor; /* NULL for none */
    int cursor_lock;
    bool has_position;
    bool is_connected;
    bool complained;
    bool has_scanned; /* in this poll */
    uint64_t last_damaged;
    int64_t poll_ns;
} Follower;

typedef struct StartScan {
    uint64_t newest_sequence;
    Incidents firing;
} StartScan;

static void follower_free(Follower *follower) {
    free(follower->cursor);
    closep(&follower->cursor_lock);
    free(follower);
}
DEFINE_CLEANUP(Follower *, follower_free);

static int scan_record(const IncidentRecord *record, void *context, Error *error) {
    StartScan *scan = context;
    scan->newest_sequence = record->sequence;
    int r = incidents_note(record, &scan->firing, error);
    return r == -EBADMSG ? 0 : r;
}

static int find_poll_interval(History *history, int64_t *ret_ns, Error *error) {
    CLEANUP(outline_clear) Outline outline = {0};
    AUTO_EPOCH Epoch *newest = NULL;
    int r = history->outline(history, &outline, error);
    if (r >= 0 && outline.last_epoch > 0)
        r = history_sum(
            history, &(ReadRequest){outline.last_epoch - MIN(outline.last_epoch - 1, (uint64_t)9), outline.last_epoch},
            &newest, error);
    int64_t epoch_ns =
        newest && newest->header.n_epochs ? (int64_t)(newest->header.covered_ns / newest->header.n_epochs) : INT64_MAX;
    *ret_ns = MIN(MAX(epoch_ns / 2, SHORTEST_POLL_NS), LONGEST_POLL_NS);
    return r;
}

/* A first start begins with what is firing, rather than with all that is over. */
static int take_first_position(Follower *follower, History *history, Error *error) {
    StartScan scan = {.firing = {.only_firing = true}};
    int r = history->incidents(history, 0, scan_record, &scan, error);
    if (r >= 0)
        hook_queue_move(&follower->queue,
                        scan.firing.n_items > 0 ? scan.firing.items[0].sequence - 1 : scan.newest_sequence);
    follower->has_position = r >= 0;
    incidents_clear(&scan.firing);
    return r;
}

static int take_record(const IncidentRecord *record, void *context, Error *error) {
    Follower *follower = context;
    if (follower->queue.n_records == HOOK_QUEUE_LIMIT)
        return 1;
    CLEANUP(incident_clear) Incident incident = {0};
    int r = incident_parse(record->json, strlen(record->json), &incident, error);
    if (r == -EBADMSG && record->sequence > follower->last_damaged) {
        log_error("passing over a damaged record of incident %" PRIu64, record->id);
        follower->last_damaged = record->sequence;
    }
    if (r < 0)
        return r == -EBADMSG ? 0 : r;

    /* With the folder unreadable, the record waits in the daemon. */
    r = follower->has_scanned ? 0 : hook_queue_scan(&follower->queue, error);
    if (r < 0)
        return r;
    follower->has_scanned = true;

    const char *line = json_serialize(incident.tree, &(size_t){0});
    r = line ? hook_queue_add(&follower->queue, record, &incident, error) : error_no_memory(error);
    if (r < 0)
        return r;
    if (follower->invocation->output.format == OUTPUT_JSON)
        puts(line);
    else
        incident_print_line(&incident, stdout);
    fflush(stdout);
    return 0;
}

static int poll_daemon(Follower *follower, Error *error) {
    History *history;
    /* While it waits for the daemon, no hook is started or ended. */
    int r = source_connect(follower->invocation, VARLINK_PROMPT_NS, error);
    if (r >= 0)
        r = source_history(follower->invocation, &history, error);
    if (r >= 0 && !follower->is_connected)
        r = find_poll_interval(history, &follower->poll_ns, error);
    if (r >= 0 && !follower->has_position)
        r = take_first_position(follower, history, error);
    follower->has_scanned = false;
    if (r >= 0 && follower->queue.n_records < HOOK_QUEUE_LIMIT)
        r = history->incidents(history, hook_queue_newest(&follower->queue), take_record, follower, error);
    follower->is_connected = r >= 0;
    if (r < 0)
        source_disconnect(follower->invocation);
    return r;
}

static int open_cursor(Follower *follower, const char *given, Error *error) {
    const Invocation *invocation = follower->invocation;
    const char *folder = follower->queue.options.folder, *host = option_value(invocation, "host");
    int r = 0;
    if (given && !(follower->cursor = strdup(given)))
        r = error_no_memory(error);
    else if (!given && folder)
        r = cursor_default_path(host ? host : invocation->socket_path, folder, &follower->cursor, error);
    if (r < 0 || !follower->cursor)
        return r;

    r = cursor_lock(follower->cursor, &follower->cursor_lock, error);
    if (r < 0)
        return r;
    r = cursor_load(follower->cursor, &follower->queue, error);
    follower->has_position = r >= 0;
    /* The default file is ours to replace; one that was named may be something else. */
    if (r == -EBADMSG && !given)
        log_warning("%s; starting with the incidents that are firing", error->message);
    return r == -ENOENT || (r == -EBADMSG && !given) ? 0 : r;
}

static void save_progress(Follower *follower) {
    Error error;
    if (follower->queue.progressed && follower->cursor && cursor_save(follower->cursor, &follower->queue, &error) < 0)
        log_error("%s; without its cursor, hooks may get a record again after a restart", error.message);
    follower->queue.progressed = false;
}

/* Returns false once it is told to stop. */
static bool sleep_until(int64_t wake_ns, const sigset_t *signals) {
    int64_t ns = MAX(wake_ns - clock_now_ns(CLOCK_MONOTONIC), (int64_t)0);
    int number = sigtimedwait(signals, NULL, &(struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND});
    return number < 0 || number == SIGCHLD;
}

static int follow(Follower *follower, const sigset_t *signals, Error *error) {
    int64_t next_poll_ns = 0, wake_ns;
    do {
        if (clock_now_ns(CLOCK_MONOTONIC) >= next_poll_ns) {
            int r = poll_daemon(follower, error);
            if (r < 0 &&
                (follower->invocation->bad_usage || (!follower->has_position && (r == -EACCES || r == -EPERM))))
                return r;
            if (r < 0 && !follower->complained)
                log_warning("%s; will keep trying", error->message);
            else if (r >= 0 && follower->complained)
                log_info("following incidents again");
            follower->complained = r < 0;
            bool logs_in_again = r < 0 && option_given(follower->invocation, "host");
            next_poll_ns = clock_now_ns(CLOCK_MONOTONIC) + (logs_in_again ? SSH_RETRY_NS : follower->poll_ns);
        }
        wake_ns = hook_queue_run(&follower->queue);
        save_progress(follower);
        /* Hooks are still worth running when nobody reads the lines. */
        if (ferror(stdout) && !follower->queue.options.folder)
            return 0;
    } while (sleep_until(MIN(wake_ns, next_poll_ns), signals));
    return 0;
}

int alerts_follow(Invocation *invocation, const HookOptions *hooks, const char *cursor, Error *error) {
    CLEANUP(follower_freep) Follower *follower = calloc(1, sizeof *follower);
    if (!follower)
        return error_no_memory(error);
    follower->invocation = invocation;
    follower->queue.options = *hooks;
    follower->cursor_lock = -1;
    follower->poll_ns = LONGEST_POLL_NS;

    sigset_t signals;
    sigemptyset(&signals);
    static const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < N_ELEMENTS(numbers); i++)
        sigaddset(&signals, numbers[i]);
    if (signal(SIGCHLD, SIG_DFL) == SIG_ERR || signal(SIGPIPE, SIG_IGN) == SIG_ERR ||
        sigprocmask(SIG_BLOCK, &signals, NULL) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return error_system(error, errno, "cannot prepare to run hooks");

    int r = hook_queue_scan(&follower->queue, error);
    if (r >= 0)
        r = open_cursor(follower, cursor, error);
    if (r < 0)
        return r;
    if (hooks->folder && follower->queue.n_hooks == 0)
        log_info("%s holds no executable hook yet", hooks->folder);
    r = follow(follower, &signals, error);
    hook_queue_clear(&follower->queue);
    save_progress(follower);
    return r;
}
