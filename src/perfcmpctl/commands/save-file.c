#include "perfcmpctl/commands/save-file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "alert/incident.h"
#include "base/log.h"
#include "base/quantity.h"
#include "window/wall-time.h"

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

/* Renaming would replace a device or a link instead of writing to it. */
static int check_replaceable(const char *path, Error *error) {
    struct stat status;
    if (lstat(path, &status) < 0)
        return errno == ENOENT ? 0 : error_system(error, errno, "cannot write %s", path);
    return S_ISREG(status.st_mode) ? 0 : error_set(error, EEXIST, "%s exists and is not a regular file", path);
}

int save_target_find(Invocation *invocation, SaveTarget *ret, Error *error) {
    const char *path = ret->path = option_value(invocation, "output");
    if (!path || !*path || strcmp(path, "-") == 0)
        return usage_error(invocation, error, "name the file to write with -o FILE");
    if (path[strlen(path) - 1] == '/')
        return error_set(error, EISDIR, "%s names a directory, not a file", path);
    if (snprintf(ret->old, sizeof ret->old, "%s.old", path) >= (int)sizeof ret->old)
        return error_system(error, ENAMETOOLONG, "cannot write %s", path);
    /* With `./` before it, SQLite cannot take the name for a URI. */
    snprintf(ret->folder, sizeof ret->folder, "%s%.*s", *path == '/' ? "" : "./", (int)(basename(path) - path), path);
    if (access(ret->folder, W_OK | X_OK) < 0)
        return error_system(error, errno, "cannot write %s", path);
    int r = check_replaceable(path, error);
    return r < 0 || access(path, F_OK) < 0 ? r : check_replaceable(ret->old, error);
}

static int put_in_place(const SaveTarget *target, Error *error) {
    if (rename(target->path, target->old) < 0 && errno != ENOENT)
        return error_system(error, errno, "cannot rename %s to %s", target->path, target->old);
    if (rename(unfinished_path, target->path) < 0)
        return error_system(error, errno, "cannot write %s", target->path);
    /* A folder that cannot be read cannot be synced, and the file is there all the same. */
    AUTO_CLOSE int folder_fd = open(target->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder_fd < 0 || fsync(folder_fd) == 0 || errno == EINVAL
               ? 0
               : error_system(error, errno, "cannot sync %s", target->folder);
}

typedef struct IncidentChoice {
    Incidents incidents;
    CgroupSet cgroups;
    uint64_t asked_for;
    Incident redacted;
} IncidentChoice;

static void incident_choice_clear(IncidentChoice *choice) {
    incidents_clear(&choice->incidents);
    incident_clear(&choice->redacted);
}

/* Its path if it is a chosen cgroup, or beneath or above one, whose names the recording has anyway; else NULL. */
static const char *kept_victim(const Incident *incident, size_t victim, CgroupSet cgroups) {
    const char *path = incident_text(json_object_array_get_idx(incident->victims, victim), "path");
    bool is_kept = path && cgroup_set_covers(cgroups, path);
    for (size_t i = 0; path && !is_kept && i < cgroups.n_paths; i++)
        is_kept = cgroup_path_within(cgroups.paths[i], path);
    return is_kept ? path : NULL;
}

static bool has_kept_victim(const Incident *incident, CgroupSet cgroups) {
    for (size_t i = 0; i < json_length(incident->victims); i++)
        if (kept_victim(incident, i, cgroups))
            return true;
    return false;
}

/* Keeps only the members that are known to name no other cgroup. The epochs still hold the causes. */
static int redact_incident(IncidentRecord *record, CgroupSet cgroups, Incident *incident, Error *error) {
    static const char *const harmless[] = {"id",       "state",  "rule",        "host",       "reason", "time_ns",
                                           "start_ns", "end_ns", "first_epoch", "last_epoch", "metric", "covered_ns"};
    incident_clear(incident);
    int r = incident_parse(record->json, strlen(record->json), incident, error);
    if (r < 0)
        return r;
    JsonWriter json = {0};
    json_object *member;
    for (size_t i = 0; i < N_ELEMENTS(harmless); i++)
        if (json_object_object_get_ex(incident->tree, harmless[i], &member))
            json_add_tree(&json, harmless[i], member);
    json_add_string(&json, "summary", "its findings were left out of this recording; see `why --incident`");
    json_open_array(&json, "victims");
    for (size_t i = 0; i < json_length(incident->victims); i++) {
        const char *path = kept_victim(incident, i, cgroups);
        if (!path)
            continue;
        json_open_object(&json, NULL);
        json_add_string(&json, "path", path);
        json_close(&json);
    }
    incident_clear(incident);
    record->json = json_finish(&json, &incident->tree, error) < 0 ? NULL : json_serialize(incident->tree, &(size_t){0});
    return record->json ? 1 : error_no_memory(error);
}

static int choose_incident(IncidentRecord *record, const EpochHeader *saved, void *context, Error *error) {
    IncidentChoice *choice = context;
    for (size_t i = 0; i < choice->incidents.n_items; i++) {
        const Incident *newest = &choice->incidents.items[i].incident;
        if (newest->id != record->id || !incident_overlaps(newest, saved))
            continue;
        if (choice->cgroups.n_paths == 0)
            return 1;
        bool is_kept = record->id == choice->asked_for || has_kept_victim(newest, choice->cgroups);
        return is_kept ? redact_incident(record, choice->cgroups, &choice->redacted, error) : 0;
    }
    return 0;
}

int save_file(const SaveTarget *target, History *history, const ReadRequest *request, RecordingOptions options,
              Error *error) {
    const char *path = target->path;
    snprintf(unfinished_path, sizeof unfinished_path, "%s.perfcmp-XXXXXX", target->folder);
    AUTO_CLOSE int fd = mkostemp(unfinished_path, O_CLOEXEC);
    if (fd < 0)
        return error_system(error, errno, "cannot write %s", path);
    remove_unfinished_on_signals();

    EpochHeader saved = {0};
    struct stat status = {0};
    CLEANUP(incident_choice_clear) IncidentChoice choice = {.cgroups = options.cgroups, .asked_for = target->incident};
    options.choose_incident = choose_incident;
    options.context = &choice;
    int r = history->incidents(history, 0, incidents_note, &choice.incidents, error);
    if (r >= 0)
        r = recording_write(unfinished_path, history, request, &options, &saved, error);
    if (r < 0)
        error_prefix(error, "cannot save %s", path);
    else if (fsync(fd) < 0 || fstat(fd, &status) < 0)
        r = error_system(error, errno, "cannot write %s", path);
    else
        r = put_in_place(target, error);
    if (r < 0) {
        unlink(unfinished_path);
        return r;
    }
    log_info("saved %s, %s: %s, %s, epochs %" PRIu64 "..%" PRIu64, path, size_format((uint64_t)status.st_size).text,
             wall_range_format(saved.wall_start_ns, saved.wall_end_ns).text,
             duration_format((int64_t)saved.covered_ns).text, saved.first, saved.last);
    return 0;
}
