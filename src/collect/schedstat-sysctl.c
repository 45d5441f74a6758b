#include "collect/schedstat-sysctl.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"

/* It is empty unless a daemon turned the sysctl on. Each daemon that needs the sysctl holds a shared lock on it. */
#define NOTE_FOLDER "/run/perfcmp"
#define NOTE_PATH NOTE_FOLDER "/sched_schedstats"
#define NOTE_TEXT "was 0\n"

static int note_fd = -1;
/* Where /run cannot be written, only this process knows. */
static bool changed_without_note;

/* A container's own /proc/sys is read-only. */
static const char *writable_path(void) {
    return getenv("PERFCMP_SYSCTL_FILE") ?: SYSCTL_PATH;
}

static int write_sysctl(bool on) {
    AUTO_CLOSE int fd = open(writable_path(), O_WRONLY | O_CLOEXEC);
    return fd < 0 ? negative_errno() : file_write_all(fd, on ? "1\n" : "0\n", 2);
}

static int lock_note(int flags, int operation) {
    for (;;) {
        AUTO_CLOSE int fd = open(NOTE_PATH, O_RDWR | O_NOFOLLOW | O_CLOEXEC | flags, 0600);
        struct stat status;
        if (fd < 0 || flock(fd, operation) < 0 || fstat(fd, &status) < 0)
            return negative_errno();
        /* Otherwise a daemon that was just ending has removed it. */
        if (status.st_nlink > 0)
            return take_fd(&fd);
    }
}

int sysctl_restore(void) {
    /* A reader that was just forked may still share the descriptor. */
    if (note_fd >= 0)
        flock(note_fd, LOCK_UN);
    closep(&note_fd);
    AUTO_CLOSE int fd = lock_note(0, LOCK_EX | LOCK_NB);
    int r = changed_without_note || (fd >= 0 && lseek(fd, 0, SEEK_END) > 0) ? write_sysctl(false) : 0;
    if (r < 0) {
        log_error("cannot turn kernel.sched_schedstats off again: %s", strerror(-r));
        return r;
    }
    changed_without_note = false;
    if (fd >= 0)
        unlink(NOTE_PATH);
    return 0;
}

static int turn_on(void) {
    if (note_fd < 0) {
        mkdir(NOTE_FOLDER, 0755);
        note_fd = lock_note(O_CREAT, LOCK_SH);
    }
    uint64_t value;
    int r = file_read_u64(AT_FDCWD, SYSCTL_PATH, &value);
    if (r < 0 || value != 0)
        return r;
    if (faccessat(AT_FDCWD, writable_path(), W_OK, AT_EACCESS) < 0)
        return negative_errno();

    /* The note comes first, as the process may be killed between the two. */
    bool noted = note_fd >= 0 && pwrite(note_fd, NOTE_TEXT, strlen(NOTE_TEXT), 0) > 0;
    r = write_sysctl(true);
    changed_without_note = r >= 0 && !noted;
    return r;
}

static void undo(void) {
    sysctl_restore();
}

static int serve(OpenerCall *call, Error *error) {
    int r = *(const uint8_t *)call->request ? turn_on() : sysctl_restore();
    return r < 0 ? error_system(error, r, "cannot be set") : 0;
}

const OpenerService sysctl_service = {.request_size = sizeof(uint8_t), .serve = serve, .undo = undo};
