#include "perfcmpctl/source.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/quantity.h"
#include "perfcmpctl/input-kinds.h"
#include "perfcmpctl/ssh.h"
#include "wire/history-client.h"

struct OpenFile {
    OpenFile *next;
    Input input;
    History *history;
};

static int advise(int errnum, const char *path, Error *error) {
    switch (-errnum) {
    case ENOENT:
    case ECONNREFUSED:
        return error_set(
            error, errnum,
            "perfcmpd is not running (nothing listens on %s). Start it with `sudo systemctl start perfcmpd`, "
            "name its socket with --socket, or read a file with -i",
            path);
    case EACCES:
    case EPERM:
        return error_set(
            error, errnum,
            "no permission to use %s. Run this with sudo, or join the group perfcmp with `sudo usermod -aG "
            "perfcmp $USER` and log in again",
            path);
    case EAGAIN:
        return error_set(error, errnum, "perfcmpd accepts no connection on %s; see `systemctl status perfcmpd`", path);
    default:
        return error_system(error, errnum, "cannot connect to %s", path);
    }
}

static int connect_to_daemon(Invocation *invocation, int64_t timeout_ns, Error *error) {
    const char *host = option_value(invocation, "host");
    if (!host) {
        int r = varlink_connect(invocation->socket_path, timeout_ns, &invocation->daemon);
        return r < 0 ? advise(r, invocation->socket_path, error) : 0;
    }

    int socket;
    int r = ssh_connect(host, option_value(invocation, "socket"), &socket, &invocation->ssh, error);
    if (r < 0)
        return usage_if_invalid(invocation, r);
    return varlink_client_new(socket, &invocation->daemon) < 0 ? error_no_memory(error) : 0;
}

int source_connect(Invocation *invocation, int64_t timeout_ns, Error *error) {
    int r = invocation->daemon ? 0 : connect_to_daemon(invocation, timeout_ns ? timeout_ns : VARLINK_PROMPT_NS, error);
    if (r >= 0 && timeout_ns)
        varlink_client_set_deadline(invocation->daemon, timeout_ns);
    return r;
}

int source_call(Invocation *invocation, const char *method, JsonWriter *parameters, json_object **ret_reply,
                Error *error) {
    int r = source_connect(invocation, 0, error);
    if (r < 0 && parameters)
        json_writer_clear(parameters);
    return r < 0 ? r : varlink_call(invocation->daemon, method, parameters, ret_reply, error);
}

void source_disconnect(Invocation *invocation) {
    if (!invocation->input && invocation->history)
        invocation->history = history_free(invocation->history);
    invocation->daemon = varlink_client_free(invocation->daemon);
    ssh_stop(&invocation->ssh);
}

void source_clear(Invocation *invocation) {
    source_disconnect(invocation);
    incident_clear(&invocation->incident);
    while (invocation->files) {
        OpenFile *file = invocation->files;
        invocation->files = file->next;
        history_free(file->history);
        input_close(&file->input);
        free(file);
    }
}

/* Any kind of file that input-kinds.h knows; `-` is standard input. */
static int source_file(Invocation *invocation, const char *path, History **ret, Error *error) {
    OpenFile *file = malloc(sizeof *file);
    if (!file)
        return error_no_memory(error);
    *file = (OpenFile){.next = invocation->files};
    invocation->files = file;

    int r = input_open(path, &file->input, error);
    if (r >= 0)
        r = input_history(&file->input, !invocation->skips_stacks, &file->history, error);
    if (r >= 0)
        *ret = file->history;
    return r;
}

static int open_history(Invocation *invocation, Error *error) {
    if (invocation->input)
        return source_file(invocation, invocation->input, &invocation->history, error);
    int r = source_connect(invocation, 0, error);
    return r < 0 ? r : history_of_daemon(invocation->daemon, &invocation->history, error);
}

int source_history(Invocation *invocation, History **ret, Error *error) {
    int r = invocation->history ? 0 : open_history(invocation, error);
    if (r >= 0)
        *ret = invocation->history;
    return r;
}

/* Finds the incident of --incident, and gives its epochs: up to the present while it fires. */
static int find_incident(Invocation *invocation, History *history, uint64_t id, Word *ret_epochs, Error *error) {
    CLEANUP(incidents_clear) Incidents all = {0};
    CLEANUP(outline_clear) Outline outline = {0};
    int r = history->incidents(history, 0, incidents_note, &all, error);
    if (r >= 0)
        r = history->outline(history, &outline, error);
    if (r < 0)
        return r;
    for (size_t i = 0; i < all.n_items; i++) {
        Incident *incident = &all.items[i].incident;
        if (incident->id != id)
            continue;
        *ret_epochs =
            word_format("%" PRIu64 "..%" PRIu64, incident->first_epoch,
                        incident->resolved ? incident->last_epoch : MAX(outline.last_epoch, incident->last_epoch));
        incident_clear(&invocation->incident);
        invocation->incident = *incident;
        incident->tree = NULL;
        return 0;
    }
    return error_set(error, ENOENT, "there is no incident %" PRIu64 "; `perfcmpctl alerts` lists them", id);
}

/* From the file at `path`, or with NULL from that of -i or the daemon. `ret_baseline` may be NULL. */
static int read_windows(Invocation *invocation, const char *path, WindowOptions options, SectionMask sections,
                        Window *ret_baseline, Window *ret, Error *error) {
    History *history;
    uint64_t id = 0;
    Word epochs;
    int r = option_number(invocation, "incident", 1, INT64_MAX, &id, error);
    if (r >= 0)
        r = path ? source_file(invocation, path, &history, error) : source_history(invocation, &history, error);
    if (r >= 0 && options.incident) {
        r = find_incident(invocation, history, id, &epochs, error);
        options = (WindowOptions){.epochs = epochs.text, .versus = options.versus};
    }
    if (r < 0)
        return r;

    sections |= SECTION_BIT(SECTION_FACTS);
    r = ret_baseline ? window_read_pair(history, &options, sections, ret_baseline, ret, error)
                     : window_read(history, &options, sections, ret, error);
    ret->origin = path ? path : invocation->input;
    if (ret_baseline)
        ret_baseline->origin = ret->origin;
    if (r == -ENODATA && path)
        error_prefix(error, "%s", path);
    return usage_if_invalid(invocation, r);
}

int source_window(Invocation *invocation, SectionMask sections, Window *ret, Error *error) {
    return read_windows(invocation, NULL, invocation->window, sections, NULL, ret, error);
}

int source_window_in(Invocation *invocation, const char *path, SectionMask sections, Window *ret, Error *error) {
    return read_windows(invocation, path, invocation->window, sections, NULL, ret, error);
}

int source_file_window(Invocation *invocation, const char *path, SectionMask sections, Window *ret, Error *error) {
    return read_windows(invocation, path, (WindowOptions){0}, sections, NULL, ret, error);
}

/* A duration always means one; ./7d names a file of that name. */
static bool names_file(const char *text) {
    int64_t ns;
    if (duration_parse(text, &ns, NULL) >= 0)
        return false;
    struct stat status;
    const char *suffix = strrchr(text, '.');
    return (stat(text, &status) == 0 && !S_ISDIR(status.st_mode)) || strcmp(text, "-") == 0 || text[0] == '/' ||
           text[0] == '.' || (suffix && (strcmp(suffix, ".pcmp") == 0 || strcmp(suffix, ".data") == 0));
}

int source_window_pair(Invocation *invocation, SectionMask sections, Window *ret_baseline, Window *ret_current,
                       Error *error) {
    const char *versus = invocation->window.versus;
    if (!versus || !names_file(versus))
        return read_windows(invocation, NULL, invocation->window, sections, ret_baseline, ret_current, error);
    int r = source_file_window(invocation, versus, sections, ret_baseline, error);
    return r < 0 ? r : source_window(invocation, sections, ret_current, error);
}
