#include "perfcmpd/state-dir.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/text.h"

#define HISTORY_FOLDER "history"
#define PRIVATE_MODE 0700

/* The opener of a daemon that was just killed needs a moment to leave. */
#define LOCK_RETRIES 100
#define LOCK_RETRY_US 20000

/* For the opener, which has a copy of it. */
static StateDir *opened_state;

static int take_lock(int fd, const char *path, int n_retries, Error *error) {
    for (int attempt = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; attempt++) {
        if (errno != EWOULDBLOCK)
            return error_system(error, errno, "cannot lock %s", path);
        if (attempt == n_retries)
            return error_set(error, EBUSY,
                             "another perfcmpd is already using %s; stop it, or give this one its own --state-dir",
                             path);
        usleep(LOCK_RETRY_US);
    }
    return 0;
}

static int open_history(StateDir *state, Error *error) {
    if (mkdirat(state->fd, HISTORY_FOLDER, PRIVATE_MODE) < 0 && errno != EEXIST)
        return error_system(error, errno, "cannot make %s", state->history_path);
    state->history_fd = openat(state->fd, HISTORY_FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return state->history_fd < 0 ? error_system(error, errno, "cannot open %s", state->history_path) : 0;
}

/* Links are passed over: the folder's last owner could have aimed them anywhere. */
static int hand_over_file(int folder, const char *name, const Identity *identity) {
    AUTO_CLOSE int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
        status.st_uid == identity->uid)
        return 0;
    return fchownat(fd, "", identity->uid, identity->gid, AT_EMPTY_PATH);
}

/* History may come from a backup, or from before the user `perfcmp` existed. */
static int hand_over(const StateDir *state, const Identity *identity, Error *error) {
    int folder = state->history_fd;
    AUTO_CLOSEDIR DIR *listing = fdopendir(openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    struct stat status;
    int r = listing ? fstat(folder, &status) : -1;
    if (r == 0 && status.st_uid != identity->uid)
        r = fchown(folder, identity->uid, identity->gid);
    for (const struct dirent *entry; r == 0 && (entry = readdir(listing));)
        r = hand_over_file(folder, entry->d_name, identity);
    /* On a read-only file system, what can be read is still served. */
    if (r < 0 && errno != EROFS)
        return error_system(error, errno, "cannot give %s to user %u", state->history_path, (unsigned)identity->uid);
    return 0;
}

static bool is_held(const StateDir *state, const struct stat *status) {
    struct stat held;
    return state->fd >= 0 && fstat(state->fd, &held) == 0 && held.st_dev == status->st_dev &&
           held.st_ino == status->st_ino;
}

static int claim(StateDir *state, int n_lock_retries, Error *error) {
    const char *path = state->path;
    if (mkdir(path, PRIVATE_MODE) < 0 && errno != EEXIST)
        return error_system(error, errno, "cannot make the state directory %s", path);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_system(error, errno, "cannot open the state directory %s", path);
    if (!is_held(state, &status)) {
        int r = take_lock(fd, path, n_lock_retries, error);
        if (r < 0)
            return r;
        closep(&state->fd);
        state->fd = take_fd(&fd);
    }

    closep(&state->history_fd);
    /* A directory that is the user's already needs nothing of root, which a sandbox may not allow to write there. */
    if (geteuid() != 0 || status.st_uid == state->identity.uid)
        return 0;
    int r = open_history(state, error);
    return r < 0 ? r : hand_over(state, &state->identity, error);
}

int state_dir_open(StateDir *state, const char *path, const Identity *identity, Error *error) {
    state->path = path;
    state->identity = *identity;
    state->history_path = text_format("%s/" HISTORY_FOLDER, path);
    opened_state = state;
    return state->history_path ? claim(state, LOCK_RETRIES, error) : error_no_memory(error);
}

/* Passes back the state directory and, if root had to open it, the history folder. */
static int serve_claim(OpenerCall *call, Error *error) {
    StateDir *state = opened_state;
    int r = state ? claim(state, 0, error) : error_set(error, ENOENT, "there is no state directory");
    if (r < 0)
        return r;
    r = opener_pass(call, fcntl(state->fd, F_DUPFD_CLOEXEC, 0));
    if (r < 0)
        return error_system(error, r, "cannot pass on %s", state->path);
    return state->history_fd < 0 ? 0 : opener_pass(call, take_fd(&state->history_fd));
}

const OpenerService state_dir_service = {.serve = serve_claim};

int state_dir_enter(StateDir *state, Opener *opener, Error *error) {
    state->opener = opener;
    int r = state->history_fd < 0 ? open_history(state, error) : 0;
    if (r >= 0 && fchdir(state->history_fd) < 0)
        r = error_system(error, errno, "cannot enter %s", state->history_path);
    closep(&state->history_fd);
    return r;
}

int state_dir_reenter(void *context, Error *error) {
    StateDir *state = context;
    CLEANUP(opener_fds_close) OpenerFds opened = {.n_fds = 0};
    int r = opener_call(state->opener, &state_dir_service, NULL, NULL, &opened, error);
    if (r < 0)
        return r;
    closep(&state->fd);
    state->fd = take_fd(&opened.fds[0]);
    state->history_fd = opened.n_fds > 1 ? take_fd(&opened.fds[1]) : -1;
    return state_dir_enter(state, state->opener, error);
}

void state_dir_close(StateDir *state) {
    opened_state = NULL;
    closep(&state->fd);
    closep(&state->history_fd);
    free(TAKE_PTR(state->history_path));
}
