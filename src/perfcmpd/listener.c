#include "perfcmpd/listener.h"

#include <grp.h>
#include <libgen.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "wire/socket-address.h"

#define SOCKET_UMASK 0117

static struct {
    const char *path;
    struct stat status;
} made;

static int clear_the_way(const char *path, const struct sockaddr_un *address, Error *error) {
    struct stat status;
    if (lstat(path, &status) < 0) {
        struct sockaddr_un copy = *address;
        /* If this fails, bind() has the better message. */
        mkdir(dirname(copy.sun_path), 0755);
        return 0;
    }
    if (!S_ISSOCK(status.st_mode))
        return error_set(error, EEXIST, "%s exists and is not a socket; it was left alone", path);

    AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe >= 0 && (connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 || errno == EAGAIN))
        return error_set(error, EADDRINUSE, "another perfcmpd is already listening on %s", path);
    if (errno != ECONNREFUSED || unlink(path) < 0)
        return error_system(error, errno, "cannot take over the socket %s", path);
    return 0;
}

static int make_socket(const char *path, int *ret_fd, Error *error) {
    struct sockaddr_un address;
    if (!*path || !socket_address(path, &address))
        return error_set(error, ENAMETOOLONG, "a socket's path has 1 to 107 bytes, unlike '%s'", path);
    int r = clear_the_way(path, &address, error);
    if (r < 0)
        return r;

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    mode_t mask = umask(SOCKET_UMASK);
    r = fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 ? negative_errno() : 0;
    umask(mask);
    if (r < 0)
        return error_set(error, r, "cannot listen on %s: %s; %s", path, strerror(-r),
                         geteuid() == 0 ? "choose another path with --socket"
                                        : "run as root, or choose another path with --socket");
    if (lstat(path, &made.status) == 0)
        made.path = path;

    const struct group *group = geteuid() == 0 ? getgrnam("perfcmp") : NULL;
    if ((group && lchown(path, (uid_t)-1, group->gr_gid) < 0) || listen(fd, SOMAXCONN) < 0)
        return error_system(error, errno, "cannot set up the socket %s", path);
    *ret_fd = take_fd(&fd);
    return 0;
}

int listener_open(const char *path, int *ret_fd, Error *error) {
    int n_inherited = sd_listen_fds(true);
    if (n_inherited == 0)
        return make_socket(path, ret_fd, error);
    if (n_inherited != 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, true, NULL, 0) <= 0)
        return error_set(error, EBADF, "socket activation must pass exactly one listening Unix stream socket");
    *ret_fd = SD_LISTEN_FDS_START;
    return 0;
}

void listener_remove(void) {
    struct stat status;
    if (made.path && lstat(made.path, &status) == 0 && status.st_dev == made.status.st_dev &&
        status.st_ino == made.status.st_ino && status.st_mtim.tv_nsec == made.status.st_mtim.tv_nsec)
        unlink(made.path);
}

const OpenerService listener_service = {.undo = listener_remove};
