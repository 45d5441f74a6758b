#include "store/rescue.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "store/disk-writer.h"
#include "store/salvage.h"

typedef struct Rescue {
    int fd;
    bool consumes;
    uint64_t room;
    DiskShares shares;
    Database *database;
    uint64_t written_bytes; /* of both files, at the last commit */
    uint64_t pending_bytes;
    const char *file;
} Rescue;

static Word log_of(const char *file) {
    return word_format("%s-wal", file);
}

static uint64_t size_of(const char *file) {
    struct stat status;
    return stat(file, &status) == 0 ? (uint64_t)status.st_size : 0;
}

uint64_t history_file_size(const char *file) {
    return size_of(file) + size_of(log_of(file).text);
}

bool history_file_is_blank(const char *file) {
    struct stat status;
    return stat(file, &status) == 0 ? status.st_size == 0 : errno == ENOENT;
}

/* Besides the copy's log. */
static bool disk_has_space(const char *file, uint64_t room, uint64_t bytes) {
    uint64_t needed = bytes + MIN(history_file_size(file), 2 * disk_shares(room).log);
    struct statvfs disk;
    return statvfs(".", &disk) < 0 || (uint64_t)disk.f_bavail * disk.f_frsize + size_of(RESCUE_FILE) >= needed;
}

bool rescue_can_keep(const char *file, uint64_t room) {
    uint64_t size = history_file_size(file);
    return size <= room / 5 * 2 && disk_has_space(file, room, size);
}

bool rescue_fits_disk(const char *file, uint64_t room) {
    return disk_has_space(file, room, 0);
}

static int commit(Rescue *rescue, int result, uint64_t needed_bytes) {
    if (rescue->pending_bytes > 0)
        result = database_end(rescue->database, result, NULL);
    if (result >= 0 && rescue->consumes && ftruncate(rescue->fd, (off_t)needed_bytes) < 0)
        result = negative_errno();
    rescue->pending_bytes = 0;
    rescue->written_bytes = history_file_size(rescue->file) + history_file_size(RESCUE_FILE);
    return result;
}

static int copy_record(uint64_t key, const Buffer *data, uint64_t needed_bytes, void *context) {
    Rescue *rescue = context;
    uint64_t cost = data->size + DATABASE_PAGE_SIZE;
    /* What is committed is in the log and, a moment later, in the file as well. */
    if (rescue->written_bytes + 2 * (rescue->pending_bytes + cost) + rescue->shares.log > rescue->room)
        return commit(rescue, 0, needed_bytes);

    int r = rescue->pending_bytes ? 0 : database_begin(rescue->database, NULL);
    rescue->pending_bytes += cost;
    if (r >= 0)
        r = database_put(rescue->database, key, data->data, data->size, NULL);
    return r < 0 || rescue->pending_bytes >= rescue->shares.batch ? commit(rescue, r, needed_bytes) : 0;
}

static int copy_records(const char *file, uint64_t room, bool consumes) {
    AUTO_CLOSE int fd = open(file, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return negative_errno();
    Rescue rescue = {.fd = fd, .consumes = consumes, .shares = disk_shares(room), .file = file};
    rescue.written_bytes = history_file_size(file) + history_file_size(RESCUE_FILE);
    /* A file that is over a lowered budget already has only to get no larger. */
    rescue.room = MAX(room, rescue.written_bytes + rescue.written_bytes / 16);
    int r = database_open(RESCUE_FILE, DATABASE_HISTORY, &rescue.database, NULL);
    if (r >= 0)
        r = database_limit(rescue.database, rescue.room, rescue.shares.log, NULL);
    if (r >= 0)
        r = salvage_records(fd, copy_record, &rescue);
    if (r >= 0)
        r = commit(&rescue, 0, 0);
    database_close(rescue.database);
    return r;
}

static int rename_with_log(const char *from, const char *to) {
    if ((rename(log_of(from).text, log_of(to).text) < 0 && errno != ENOENT) || rename(from, to) < 0)
        return negative_errno();
    return 0;
}

int rescue_file(const char *file, uint64_t room, Word *ret_kept) {
    *ret_kept = (Word){0};
    bool consumes = !rescue_can_keep(file, room);
    uint64_t size = size_of(file);
    int r = copy_records(file, room, consumes);
    /* While the file is whole, a later try may do better. Once it is cut, what has been committed is used. */
    if (r < 0 && size_of(file) == size) {
        if (r == -EBADMSG)
            rescue_discard();
        return r;
    }
    if (r >= 0 && consumes) {
        unlink(log_of(file).text);
    } else {
        unsigned number = 0;
        do
            *ret_kept = word_format(DAMAGED_FILE_PREFIX "%u", ++number);
        while (access(ret_kept->text, F_OK) == 0);
        r = rename_with_log(file, ret_kept->text);
        if (r < 0)
            return r;
    }
    rescue_adopt_finished(file);
    return 0;
}

void rescue_adopt_finished(const char *file) {
    if (history_file_is_blank(file) && size_of(RESCUE_FILE) > 0)
        rename_with_log(RESCUE_FILE, file);
}

void rescue_discard(void) {
    unlink(RESCUE_FILE "-wal");
    unlink(RESCUE_FILE "-journal");
    unlink(RESCUE_FILE);
}
