#include "perfcmpctl/source.h"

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
    invocation->bad_usage |= r == -EINVAL;
    return r >= 0 && varlink_client_new(socket, &invocation->daemon) < 0 ? error_no_memory(error) : r;
}

int source_daemon(Invocation *invocation, VarlinkClient **ret, Error *error) {
    int r = invocation->daemon ? 0 : connect_to_daemon(invocation, VARLINK_PROMPT_NS, error);
    if (r >= 0)
        *ret = invocation->daemon;
    return r;
}

int source_daemon_within(Invocation *invocation, int64_t timeout_ns, VarlinkClient **ret, Error *error) {
    int r = invocation->daemon ? 0 : connect_to_daemon(invocation, timeout_ns, error);
    if (r < 0)
        return r;
    varlink_client_set_deadline(invocation->daemon, timeout_ns);
    *ret = invocation->daemon;
    return 0;
}

void source_disconnect(Invocation *invocation) {
    if (!invocation->input && invocation->history)
        invocation->history = history_free(invocation->history);
    invocation->daemon = varlink_client_free(invocation->daemon);
    ssh_stop(&invocation->ssh);
}

void source_clear(Invocation *invocation) {
    source_disconnect(invocation);
    while (invocation->files) {
        OpenFile *file = invocation->files;
        invocation->files = file->next;
        history_free(file->history);
        input_close(&file->input);
        free(file);
    }
}

int source_file(Invocation *invocation, const char *path, History **ret, Error *error) {
    OpenFile *file = malloc(sizeof *file);
    if (!file)
        return error_no_memory(error);
    *file = (OpenFile){.next = invocation->files};
    invocation->files = file;

    int r = input_open(path, &file->input, error);
    if (r >= 0)
        r = input_history(&file->input, &file->history, error);
    if (r >= 0)
        *ret = file->history;
    return r;
}

static int open_history(Invocation *invocation, Error *error) {
    if (invocation->input)
        return source_file(invocation, invocation->input, &invocation->history, error);
    VarlinkClient *daemon;
    int r = source_daemon(invocation, &daemon, error);
    return r < 0 ? r : history_of_daemon(daemon, &invocation->history, error);
}

int source_history(Invocation *invocation, History **ret, Error *error) {
    int r = invocation->history ? 0 : open_history(invocation, error);
    if (r >= 0)
        *ret = invocation->history;
    return r;
}

static int read_window(Invocation *invocation, History *history, const WindowOptions *options, const char *origin,
                       SectionMask sections, Window *ret, Error *error) {
    int r = window_read(history, options, sections | SECTION_BIT(SECTION_FACTS), ret, error);
    invocation->bad_usage |= r == -EINVAL;
    if (r >= 0)
        ret->origin = origin;
    return r;
}

int source_window(Invocation *invocation, SectionMask sections, Window *ret, Error *error) {
    History *history;
    int r = source_history(invocation, &history, error);
    WindowOptions options = invocation->window;
    options.versus = NULL;
    return r < 0 ? r : read_window(invocation, history, &options, invocation->input, sections, ret, error);
}

int source_file_window(Invocation *invocation, const char *path, SectionMask sections, Window *ret, Error *error) {
    History *history;
    int r = source_file(invocation, path, &history, error);
    return r < 0 ? r : read_window(invocation, history, &(WindowOptions){0}, path, sections, ret, error);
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
    if (versus && names_file(versus)) {
        int r = source_file_window(invocation, versus, sections, ret_baseline, error);
        return r < 0 ? r : source_window(invocation, sections, ret_current, error);
    }

    History *history;
    int r = source_history(invocation, &history, error);
    if (r < 0)
        return r;
    r = window_read_pair(history, &invocation->window, sections | SECTION_BIT(SECTION_FACTS), ret_baseline, ret_current,
                         error);
    invocation->bad_usage |= r == -EINVAL;
    ret_baseline->origin = ret_current->origin = invocation->input;
    return r;
}
