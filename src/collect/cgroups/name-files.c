#include "collect/cgroups/name-files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "decode/container-names.h"

#define JSON_SIZE_LIMIT ((size_t)1024 * 1024)
/* Docker has a file for each container. An id that had none is tried again after some epochs. */
#define DOCKER_READS_PER_EPOCH 16
#define DOCKER_RETRY_EPOCHS 64

typedef enum Place {
    PLACE_POD_LOGS,
    PLACE_CONTAINER_LOGS,
    PLACE_DOCKER,
    PLACE_PODMAN,
    N_PLACES,
} Place;

static int check_folder(const char *text, Error *error) {
    return !*text || *text == '/' ? 0 : error_set(error, EINVAL, "'%.100s' is not an absolute path", text);
}

static const Setting name_keys[N_PLACES] = {
    [PLACE_POD_LOGS] = {"pod_logs", SETTING_TEXT, "/var/log/pods", .check = check_folder,
                        .help = "The kubelet's log folder, whose entries name the pods. This and the folders below are "
                                "read with privileges only at their default places; an empty value turns one off."},
    [PLACE_CONTAINER_LOGS] = {"container_logs", SETTING_TEXT, "/var/log/containers", .check = check_folder,
                              .help = "The kubelet's folder of links, whose entries name the containers of pods."},
    [PLACE_DOCKER] = {"docker", SETTING_TEXT, "/var/lib/docker/containers", .check = check_folder,
                      .help = "Docker's folder with a config.v2.json for each container."},
    [PLACE_PODMAN] = {"podman", SETTING_TEXT, "/var/lib/containers/storage/overlay-containers", .check = check_folder,
                      .help = "Podman's folder with containers.json."},
};
const SettingsSection name_settings = {.name = "names", .settings = name_keys, .n_settings = N_PLACES};

typedef struct FileRequest {
    uint32_t place;
    char id[CONTAINER_ID_LENGTH + 1]; /* for Docker */
} FileRequest;

typedef struct Known {
    NameMap map;
    uint64_t looked_in_epoch;
    struct stat read_status; /* zeroed if the map may be behind */
} Known;

struct NameFiles {
    NameSource source;
    const CollectContext *context;
    uint64_t epoch;
    Known known[N_PLACES];
    Names docker_misses;
    size_t n_docker_reads;
};

static int open_in(const char *folder, const FileRequest *request) {
    char path[PATH_MAX];
    bool is_folder = request->place == PLACE_POD_LOGS || request->place == PLACE_CONTAINER_LOGS;
    if (request->place == PLACE_DOCKER)
        snprintf(path, sizeof path, "%s/%s/config.v2.json", folder, request->id);
    else
        snprintf(path, sizeof path, "%s%s", folder, is_folder ? "" : "/containers.json");
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | (is_folder ? O_DIRECTORY : O_NOFOLLOW));
    return fd < 0 ? negative_errno() : fd;
}

/* The main process chooses among the default places only, so it cannot have anything else opened. */
static int serve_file(OpenerCall *call, Error *error) {
    const FileRequest *request = call->request;
    if (request->place >= N_PLACES || request->id[CONTAINER_ID_LENGTH] != '\0' ||
        (request->place == PLACE_DOCKER && strspn(request->id, "0123456789abcdef") != CONTAINER_ID_LENGTH))
        return error_set(error, EINVAL, "no such place for names");
    int fd = open_in(name_keys[request->place].initial, request);
    return fd < 0 ? error_system(error, fd, "cannot read in %s", name_keys[request->place].initial)
                  : opener_pass(call, fd);
}

const OpenerService name_file_service = {.request_size = sizeof(FileRequest), .serve = serve_file};

static int open_place(const NameFiles *files, Place place, const char *id) {
    const char *folder = setting_text(settings_block(files->context->settings, &name_settings), place);
    FileRequest request = {.place = place};
    snprintf(request.id, sizeof request.id, "%s", id);
    int fd = *folder ? open_in(folder, &request) : -ENOENT;
    if (fd != -EACCES || strcmp(folder, name_keys[place].initial) != 0)
        return fd;
    return opener_open(files->context->opener, &name_file_service, &request, NULL);
}

static int read_folder(int *fd, Place place, NameMap *map) {
    AUTO_CLOSEDIR DIR *folder = fdopendir(*fd);
    if (!folder)
        return negative_errno();
    take_fd(fd);
    int r = 0;
    size_t n_entries = 0;
    for (const struct dirent *entry; r >= 0 && n_entries++ < NAME_MAP_LIMIT && (entry = readdir(folder));)
        r = place == PLACE_POD_LOGS ? name_map_add_pod_folder(map, entry->d_name)
                                    : name_map_add_container_log(map, entry->d_name);
    return r;
}

static int read_json(int fd, NameMap *map) {
    CLEANUP(buffer_clear) Buffer text = {0};
    int r = file_read_fd(fd, JSON_SIZE_LIMIT, &text);
    if (r >= 0)
        r = name_map_add_container_json(map, text.data, text.size);
    /* The file holds the container's environment too. */
    if (text.data)
        explicit_bzero(text.data, text.size);
    return r;
}

/* Names outlive their files, for the last epochs of a cgroup, until there are many. */
static void make_room(Known *known) {
    if (known->map.ids.n_texts >= NAME_MAP_LIMIT / 4)
        name_map_clear(&known->map);
}

/* What cannot be read leaves ids without names, which is no reason to lose an epoch. */
static void look_again(NameFiles *files, Place place) {
    Known *known = &files->known[place];
    if (known->looked_in_epoch == files->epoch)
        return;
    known->looked_in_epoch = files->epoch;
    AUTO_CLOSE int fd = open_place(files, place, "");
    struct stat status, *last = &known->read_status;
    if (fd < 0 || fstat(fd, &status) < 0 ||
        (status.st_ino == last->st_ino && memcmp(&status.st_ctim, &last->st_ctim, sizeof status.st_ctim) == 0))
        return;

    make_room(known);
    int r = place == PLACE_PODMAN ? read_json(fd, &known->map) : read_folder(&fd, place, &known->map);
    /* A change within the same tick of the file system's clock would go unnoticed. */
    bool settled = labs(time(NULL) - status.st_ctim.tv_sec) > 1;
    *last = r != -ENOMEM && settled ? status : (struct stat){0};
}

static void look_for_docker(NameFiles *files, const char *id) {
    Name name;
    if (files->n_docker_reads == DOCKER_READS_PER_EPOCH || names_find(&files->docker_misses, id, &name))
        return;
    files->n_docker_reads++;
    Known *known = &files->known[PLACE_DOCKER];
    make_room(known);
    AUTO_CLOSE int fd = open_place(files, PLACE_DOCKER, id);
    bool found = fd >= 0 && read_json(fd, &known->map) >= 0 && name_map_get_container(&known->map, id);
    if (!found && names_add(&files->docker_misses, id, &name) < 0)
        files->n_docker_reads = DOCKER_READS_PER_EPOCH;
}

static PodName find_pod(NameSource *source, const char *uid) {
    NameFiles *files = (NameFiles *)source;
    const NameMap *map = &files->known[PLACE_POD_LOGS].map;
    if (!name_map_get(map, uid, 0))
        look_again(files, PLACE_POD_LOGS);
    return (PodName){name_map_get(map, uid, 0), name_map_get(map, uid, 1)};
}

static const char *find_container(NameSource *source, ContainerRuntime runtime, const char *id) {
    static const Place places[] = {
        [RUNTIME_KUBERNETES] = PLACE_CONTAINER_LOGS, [RUNTIME_DOCKER] = PLACE_DOCKER, [RUNTIME_PODMAN] = PLACE_PODMAN};
    NameFiles *files = (NameFiles *)source;
    const NameMap *map = &files->known[places[runtime]].map;
    const char *name = name_map_get_container(map, id);
    if (name)
        return name;
    if (runtime == RUNTIME_DOCKER)
        look_for_docker(files, id);
    else
        look_again(files, places[runtime]);
    return name_map_get_container(map, id);
}

NameFiles *name_files_new(const CollectContext *context) {
    NameFiles *files = calloc(1, sizeof *files);
    if (files)
        *files = (NameFiles){.source = {find_pod, find_container}, .context = context};
    return files;
}

NameFiles *name_files_free(NameFiles *files) {
    if (!files)
        return NULL;
    for (Place place = 0; place < N_PLACES; place++)
        name_map_clear(&files->known[place].map);
    names_clear(&files->docker_misses);
    free(files);
    return NULL;
}

NameSource *name_files_source(NameFiles *files) {
    files->n_docker_reads = 0;
    if (++files->epoch % DOCKER_RETRY_EPOCHS == 0)
        names_clear(&files->docker_misses);
    return &files->source;
}
