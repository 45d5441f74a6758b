#include "collect/names/name-reader.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "collect/reader/reader.h"
#include "decode/container-names.h"

#define JSON_SIZE_LIMIT ((size_t)16 << 20)

static int check_folder(const char *text, Error *error) {
    return !*text || *text == '/' ? 0 : error_set(error, EINVAL, "'%.100s' is not an absolute path", text);
}

static const Setting name_keys[N_PLACES] = {
    [PLACE_POD_LOGS] = {"pod_logs", SETTING_TEXT, "/var/log/pods", .check = check_folder,
                        .help = "The kubelet's log folder, whose entries name the pods. An empty value turns this or "
                                "one of the folders below off."},
    [PLACE_CONTAINER_LOGS] = {"container_logs", SETTING_TEXT, "/var/log/containers", .check = check_folder,
                              .help = "The kubelet's folder of links, whose entries name the containers of pods."},
    [PLACE_DOCKER] = {"docker", SETTING_TEXT, "/var/lib/docker/containers", .check = check_folder,
                      .help = "Docker's folder with a config.v2.json for each container."},
    [PLACE_PODMAN] = {"podman", SETTING_TEXT, "/var/lib/containers/storage/overlay-containers", .check = check_folder,
                      .help = "Podman's folder with containers.json and volatile-containers.json."},
    [PLACE_CONTAINERD] = {"containerd", SETTING_TEXT, "/run/containerd/io.containerd.runtime.v2.task",
                          .check = check_folder,
                          .help = "containerd's folder of running tasks, which names those of nerdctl."},
};
const SettingsSection name_settings = {.name = "names", .settings = name_keys, .n_settings = N_PLACES};

static char folders[N_PLACES][PATH_MAX];

static void configure(const Settings *settings) {
    for (Place place = 0; place < N_PLACES; place++)
        snprintf(folders[place], PATH_MAX, "%s", setting_text(settings_block(settings, &name_settings), place));
}

static int open_json(int folder_fd, const char *parent, const char *id, const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", parent, id, name);
    int fd = openat(folder_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    return fd < 0 ? negative_errno() : fd;
}

/* It may be in any of containerd's namespaces. */
static int open_task(int folder_fd, const char *id) {
    AUTO_CLOSEDIR DIR *folder = fdopendir(openat(folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    int fd = -ENOENT;
    for (const struct dirent *entry; folder && fd < 0 && (entry = readdir(folder));)
        if (*entry->d_name != '.')
            fd = open_json(folder_fd, entry->d_name, id, "config.json");
    return fd;
}

static int open_files(const void *context, OpenerFds *files) {
    const NameRequest *request = context;
    int fd = open(folders[request->place], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return negative_errno();
    if (request->place == PLACE_PODMAN) {
        files->fds[files->n_fds++] = open_json(fd, ".", ".", "containers.json");
        files->fds[files->n_fds++] = open_json(fd, ".", ".", "volatile-containers.json");
    }
    for (size_t i = 0; i < request->n_ids; i++)
        if (request->place == PLACE_DOCKER)
            files->fds[files->n_fds++] = open_json(fd, ".", request->ids[i], "config.v2.json");
        else if (request->place == PLACE_CONTAINERD)
            files->fds[files->n_fds++] = open_task(fd, request->ids[i]);
    return fd;
}

static int read_folder(int fd, Place place, NameMap *map) {
    AUTO_CLOSEDIR DIR *folder = fdopendir(fd);
    int r = folder ? 0 : negative_errno();
    size_t n_entries = 0;
    for (const struct dirent *entry; folder && r >= 0 && n_entries++ < NAME_MAP_LIMIT && (entry = readdir(folder));)
        r = place == PLACE_POD_LOGS ? name_map_add_pod_folder(map, entry->d_name)
                                    : name_map_add_container_log(map, entry->d_name);
    return r;
}

/* The files hold the containers' environments too, which so never reach the main process. */
static int read_files(const void *context, int fd, const OpenerFds *files, Buffer *answer) {
    const NameRequest *request = context;
    CLEANUP(name_map_clear) NameMap map = {0};
    int r = request->place <= PLACE_CONTAINER_LOGS ? read_folder(fd, request->place, &map) : 0;
    for (size_t i = 0; i < files->n_fds; i++) {
        CLEANUP(buffer_clear) Buffer text = {0};
        int result = files->fds[i] < 0 ? files->fds[i]
                                       : file_read_fd(files->fds[i], JSON_SIZE_LIMIT, &text)
                                             ?: name_map_add_container_json(&map, request->ids[i], text.data, text.size);
        r = result == -ENOENT ? r : r ?: result;
    }
    return names_count(&map.ids) > 1 ? name_map_pack(&map, answer) : r;
}

static int serve(OpenerCall *call, Error *error) {
    const NameRequest *request = call->request;
    bool is_valid = request->place < N_PLACES && request->n_ids <= N_ELEMENTS(request->ids);
    for (size_t i = 0; is_valid && i < request->n_ids; i++)
        is_valid =
            !request->ids[i][CONTAINER_ID_LENGTH] && !request->ids[i][strspn(request->ids[i], "0123456789abcdef-")];
    return is_valid ? reader_spawn(&(ReaderTask){open_files, read_files}, call, error)
                    : error_set(error, EINVAL, "no such place for names");
}

const OpenerService name_reader_service = {.request_size = sizeof(NameRequest), .serve = serve, .configure = configure};
