#include "store/disk/database-vfs.h"

#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "base/macro.h"

static _Thread_local int read_errno;
static _Thread_local bool copies_logs;

/* SQLite calls a file corrupt when a read gives EIO, and so does its check of the tree. Only the read can tell. */
static ssize_t pread_noting_failure(int fd, void *bytes, size_t size, off_t offset) {
    ssize_t n_read = pread(fd, bytes, size, offset);
    if (n_read < 0 && errno != EINTR)
        read_errno = errno;
    return n_read;
}

int database_vfs_take_read_errno(void) {
    int cause = read_errno;
    read_errno = 0;
    return cause;
}

static int open_copy(const char *path) {
    AUTO_CLOSE int log = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (log < 0 && errno != ENOENT)
        return -1;
    AUTO_CLOSE int copy = memfd_create("perfcmp-log", MFD_CLOEXEC);
    ssize_t n_copied = copy >= 0 && log >= 0;
    while (n_copied > 0)
        n_copied = sendfile(copy, log, NULL, (size_t)1 << 20);
    return n_copied < 0 ? -1 : take_fd(&copy);
}

static int open_or_copy(const char *path, int flags, int mode) {
    const char *suffix = strrchr(path, '-');
    return copies_logs && suffix && strcmp(suffix, "-wal") == 0 ? open_copy(path) : open(path, flags, mode);
}

void database_vfs_copy_logs(bool on) {
    copies_logs = on;
}

/* SQLite would make paths absolute, but the daemon may have no right to the parents of its folder. */
static int keep_path_as_given(sqlite3_vfs *vfs, const char *path, int size, char *full_path) {
    (void)vfs;
    return snprintf(full_path, (size_t)size, "%s", path) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

const char *database_vfs(bool locks) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static sqlite3_vfs ours[2];
    const char *name = locks ? "perfcmp" : "perfcmp-none";
    sqlite3_vfs *vfs = &ours[locks];
    pthread_mutex_lock(&lock);
    const sqlite3_vfs *usual = vfs->zName ? NULL : sqlite3_vfs_find(locks ? "unix" : "unix-none");
    if (usual) {
        /* All of SQLite's "unix" kinds share one table of system calls. */
        bool is_first = !ours[!locks].zName;
        *vfs = *usual;
        vfs->zName = name;
        vfs->mxPathname = PATH_MAX;
        vfs->xFullPathname = keep_path_as_given;
        if (is_first) {
            vfs->xSetSystemCall(vfs, "open", (sqlite3_syscall_ptr)open_or_copy);
            vfs->xSetSystemCall(vfs, "pread", (sqlite3_syscall_ptr)pread_noting_failure);
            vfs->xSetSystemCall(vfs, "pread64", (sqlite3_syscall_ptr)pread_noting_failure);
        }
        sqlite3_vfs_register(vfs, false);
    }
    pthread_mutex_unlock(&lock);
    return name;
}
