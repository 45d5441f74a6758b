#include "perfcmpctl/save-file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "alert/incident.h"
#include "base/log.h"
#include "base/text.h"
#include "query/job.h"
#include "query/wall-time.h"
#include "store/recording.h"

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

/* For the signal handler. */
static char unfinished_path[PATH_MAX];

static void remove_unfinished(int signal_number) {
    unlink(unfinished_path);
    raise(signal_number);
}

static void remove_unfinished_on_signals(void) {
    for (size_t i = 0; i < N_ELEMENTS(fatal_signals); i++) {
        struct sigaction former;
        if (sigaction(fatal_signals[i], NULL, &former) == 0 && former.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i],
                      &(struct sigaction){.sa_handler = remove_unfinished, .sa_flags = (int)SA_RESETHAND}, NULL);
    }
}

static char *folder_of(const char *path) {
    AUTO_FREE char *copy = strdup(path);
    return copy ? strdup(dirname(copy)) : NULL;
}

/* Renaming would replace a device or a link instead of writing to it. */
static int check_replaceable(const char *path, Error *error) {
    struct stat status;
    if (lstat(path, &status) < 0)
        return errno == ENOENT ? 0 : error_system(error, errno, "cannot write %s", path);
    return S_ISREG(status.st_mode) ? 0 : error_set(error, EEXIST, "%s exists and is not a regular file", path);
}

int save_file_path(Invocation *invocation, const char **ret, Error *error) {
    const char *path = *ret = option_value(invocation, "output");
    if (!path || !*path || strcmp(path, "-") == 0)
        return usage_error(invocation, error, "name the file to write with -o FILE");
    AUTO_FREE char *folder = folder_of(path);
    AUTO_FREE char *old = text_format("%s.old", path);
    if (!folder || !old)
        return error_no_memory(error);
    if (path[strlen(path) - 1] == '/')
        return error_set(error, EISDIR, "%s names a directory, not a file", path);
    if (access(folder, W_OK | X_OK) < 0)
        return error_system(error, errno, "cannot write %s", path);
    int r = check_replaceable(path, error);
    return r < 0 || access(path, F_OK) < 0 ? r : check_replaceable(old, error);
}

static int put_in_place(const char *path, const char *folder, Error *error) {
    AUTO_FREE char *backup = text_format("%s.old", path);
    if (!backup)
        return error_no_memory(error);
    if (rename(path, backup) < 0 && errno != ENOENT)
        return error_system(error, errno, "cannot rename %s to %s", path, backup);
    if (rename(unfinished_path, path) < 0)
        return error_system(error, errno, "cannot write %s", path);
    /* A folder that cannot be read cannot be synced, and the file is there all the same. */
    AUTO_CLOSE int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder_fd < 0 || fsync(folder_fd) == 0 || errno == EINVAL
               ? 0
               : error_system(error, errno, "cannot sync %s", folder);
}

static bool went_on_in(uint64_t id, const EpochHeader *saved, const void *context) {
    const Incidents *incidents = context;
    for (size_t i = 0; i < incidents->n_items; i++)
        if (incidents->items[i].incident.id == id)
            return incident_overlaps(&incidents->items[i].incident, saved);
    return false;
}

int save_file(const char *path, History *history, const ReadRequest *request, bool is_job, Error *error) {
    JoblessHistory jobless = jobless_history(history, request->span.start_ns);
    history = is_job ? history : &jobless.history;
    AUTO_FREE char *folder = folder_of(path);
    if (!folder)
        return error_no_memory(error);
    /* With `./` before it, SQLite cannot take the name for a URI. */
    snprintf(unfinished_path, sizeof unfinished_path, "%s%s/.perfcmp-XXXXXX", *folder == '/' ? "" : "./", folder);
    AUTO_CLOSE int fd = mkostemp(unfinished_path, O_CLOEXEC);
    if (fd < 0)
        return error_system(error, errno, "cannot write %s", path);
    remove_unfinished_on_signals();

    EpochHeader saved = {0};
    struct stat status = {0};
    CLEANUP(incidents_clear) Incidents incidents = {0};
    int r = history->incidents(history, 0, incidents_note, &incidents, error);
    if (r >= 0)
        r = recording_write(unfinished_path, history, request, &(IncidentChoice){went_on_in, &incidents}, &saved,
                            error);
    if (r < 0)
        error_prefix(error, "cannot save %s", path);
    else if (fsync(fd) < 0 || fstat(fd, &status) < 0)
        r = error_system(error, errno, "cannot write %s", path);
    else
        r = put_in_place(path, folder, error);
    if (r < 0) {
        unlink(unfinished_path);
        return r;
    }
    log_info("saved %s, %s: %s, %s, epochs %" PRIu64 "..%" PRIu64, path, size_format((uint64_t)status.st_size).text,
             wall_range_format(saved.wall_start_ns, saved.wall_end_ns).text,
             duration_format((int64_t)saved.covered_ns).text, saved.first, saved.last);
    return 0;
}
