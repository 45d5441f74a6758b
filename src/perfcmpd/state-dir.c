#include "perfcmpd/state-dir.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/text.h"

#define HISTORY_FOLDER "history"
#define PRIVATE_MODE 0700

/* The opener of a daemon that was just killed needs a moment to leave. */
#define LOCK_ATTEMPTS 100
#define LOCK_RETRY_US 20000

static int take_lock(int fd, const char *path, Error *error) {
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            return 0;
        if (errno != EWOULDBLOCK)
            return error_system(error, errno, "cannot lock %s", path);
        usleep(LOCK_RETRY_US);
    }
    return error_set(error, EBUSY,
                     "another perfcmpd is already using %s; stop it, or give this one its own --state-dir", path);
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
    return r < 0 ? error_system(error, errno, "cannot give %s to user %u", state->history_path, (unsigned)identity->uid)
                 : 0;
}

int state_dir_open(StateDir *state, const char *path, const Identity *identity, Error *error) {
    if (mkdir(path, PRIVATE_MODE) < 0 && errno != EEXIST)
        return error_system(error, errno, "cannot make the state directory %s", path);
    state->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (state->fd < 0 || fstat(state->fd, &status) < 0)
        return error_system(error, errno, "cannot open the state directory %s", path);
    state->history_path = text_format("%s/" HISTORY_FOLDER, path);
    if (!state->history_path)
        return error_no_memory(error);

    int r = take_lock(state->fd, path, error);
    /* A directory that is the user's already needs nothing of root, which a sandbox may not allow to write there. */
    if (r < 0 || geteuid() != 0 || status.st_uid == identity->uid)
        return r;
    r = open_history(state, error);
    return r < 0 ? r : hand_over(state, identity, error);
}

int state_dir_enter(StateDir *state, Error *error) {
    int r = state->history_fd < 0 ? open_history(state, error) : 0;
    if (r >= 0 && fchdir(state->history_fd) < 0)
        r = error_system(error, errno, "cannot enter %s", state->history_path);
    closep(&state->history_fd);
    return r;
}

void state_dir_close(StateDir *state) {
    closep(&state->fd);
    closep(&state->history_fd);
    free(TAKE_PTR(state->history_path));
}
