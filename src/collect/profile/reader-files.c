#include "collect/profile/reader-files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "decode/symbols/symbol-kernel.h"

#define STATUS_SIZE_LIMIT ((size_t)1 << 20)

static int open_in_proc(uint32_t pid, const char *name, int flags) {
    char path[128];
    snprintf(path, sizeof path, "/proc/%u/%s", pid, name);
    int fd = open(path, flags | O_CLOEXEC);
    return fd < 0 ? negative_errno() : fd;
}

static bool is_named(int fd, const char *path) {
    char name[PATH_MAX] = {0};
    return readlink(word_format("/proc/self/fd/%d", fd).text, name, sizeof name - 1) > 0 && strcmp(name, path) == 0;
}

/* The kernel's own link reaches the very file, even one that was deleted or replaced. */
static int open_mapped(const ReaderRequest *request) {
    char name[64];
    snprintf(name, sizeof name, "map_files/%llx-%llx", (unsigned long long)request->start,
             (unsigned long long)request->end);
    AUTO_CLOSE int path_fd = open_in_proc(request->tid, name, O_PATH);
    AUTO_CLOSE int fd = path_fd < 0 ? path_fd : path_reopen_regular(path_fd);
    /* Before Linux 6.8, records give the inode of the file beneath an overlay. */
    if (fd >= 0 && !file_has_identity(fd, &request->identity) && !is_named(fd, request->path))
        return -ESTALE;
    return take_fd(&fd);
}

static int open_by_path(const ReaderRequest *request, int root_fd, bool same_device) {
    AUTO_CLOSE int path_fd = path_open_beneath(root_fd, request->path);
    AUTO_CLOSE int fd = path_fd < 0 ? path_fd : path_reopen_regular(path_fd);
    struct stat status;
    if (fd >= 0 && (!file_has_identity(fd, &request->identity) ||
                    (same_device && (fstat(fd, &status) < 0 || status.st_dev != request->identity.device))))
        return -ESTALE;
    return take_fd(&fd);
}

static Opened open_program(const ReaderRequest *request) {
    const uint32_t viewers[] = {request->tid, request->parent_pid, 1, (uint32_t)getppid()};
    Opened opened = {open_mapped(request), -1};
    for (size_t i = 0; i < N_ELEMENTS(viewers); i++) {
        closep(&opened.root_fd);
        opened.root_fd = open_in_proc(viewers[i], "root", O_PATH | O_DIRECTORY);
        /* Beyond the parent, the same path and inode number may well be those of another file system. */
        if (opened.fd < 0 && opened.root_fd >= 0)
            opened.fd = open_by_path(request, opened.root_fd, i >= 2);
        if (opened.fd >= 0 && opened.root_fd >= 0)
            break;
    }
    return opened;
}

/* Such as `Uid:	0	0	0	0`. The last number is the innermost namespace's, and the user for
 * files.
 */
static uint64_t last_number_of(const char *status, const char *name) {
    const char *line = strstr(status, name);
    if (!line)
        return UINT64_MAX;
    const char *end = strchrnul(line + 1, '\n');
    return strtoull(memrchr(line, '\t', (size_t)(end - line)) ?: end, NULL, 10);
}

/* By the wall clock. It is the twentieth field after the name. */
static int64_t start_time_ns(uint32_t pid) {
    CLEANUP(buffer_clear) Buffer text = {0};
    const char *at = file_read(AT_FDCWD, word_format("/proc/%u/stat", pid).text, STATUS_SIZE_LIMIT, &text, NULL) < 0
                         ? NULL
                         : strrchr(text.data, ')');
    for (int field = 0; at && field < 20; field++)
        at = strchr(at + 1, ' ');
    return at ? clock_now_ns(CLOCK_REALTIME) - clock_now_ns(CLOCK_BOOTTIME) +
                    strtoll(at, NULL, 10) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK))
              : INT64_MAX;
}

static int open_perf_map(uint32_t pid) {
    CLEANUP(buffer_clear) Buffer text = {0};
    AUTO_CLOSE int root_fd = open_in_proc(pid, "root", O_PATH | O_DIRECTORY);
    int r = root_fd < 0 ? root_fd
                        : file_read(AT_FDCWD, word_format("/proc/%u/status", pid).text, STATUS_SIZE_LIMIT, &text, NULL);
    if (r < 0)
        return r;
    AUTO_CLOSE int path_fd = path_open_beneath(
        root_fd, word_format("/tmp/perf-%u.map", (uint32_t)last_number_of(text.data, "\nNStgid:")).text);
    struct stat status;
    if (path_fd < 0 || fstat(path_fd, &status) < 0)
        return path_fd < 0 ? path_fd : negative_errno();
    if (status.st_uid != 0 && status.st_uid != last_number_of(text.data, "\nUid:"))
        return -EPERM;
    /* One from an earlier process of that number. Both clocks are coarse. */
    if (status.st_mtim.tv_sec < start_time_ns(pid) / NS_PER_SECOND - 1)
        return -ESTALE;
    return path_reopen_regular(path_fd);
}

Opened reader_open(const ReaderRequest *request) {
    if (request->kind == READ_ELF)
        return open_program(request);
    if (request->kind == READ_VDSO)
        return (Opened){vdso_open(), -1};
    if (request->kind == READ_PERF_MAP)
        return (Opened){open_perf_map(request->tid), -1};
    if (request->kind == READ_MAPS)
        return (Opened){open_in_proc(request->tid, "maps", O_RDONLY), -1};
    /* The unit's sandbox hides the file, and has systemd open it as the standard input instead. */
    int fd = is_named(STDIN_FILENO, KALLSYMS_PATH) ? dup(STDIN_FILENO) : open(KALLSYMS_PATH, O_RDONLY | O_CLOEXEC);
    return (Opened){fd < 0 ? negative_errno() : fd, -1};
}
