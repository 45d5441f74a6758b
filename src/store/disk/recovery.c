#include "store/disk/recovery.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "store/disk/disk-shares.h"
#include "store/disk/salvage.h"

/* Not one of the names that disk_limit covers: history must not give way to a file that someone else put there. */
#define FOUND_FILE_PREFIX "found-"

typedef struct Recovery {
    int fd;
    bool consumes;
    uint64_t budget;
    DiskShares shares;
    Database *database;
    uint64_t written_bytes; /* of both files, at the last commit */
    uint64_t pending_bytes;
    const char *file;
} Recovery;

/* Besides the copy's log. */
static bool disk_has_space(const char *file, uint64_t budget, uint64_t bytes) {
    uint64_t needed = bytes + MIN(history_file_size(file), 2 * disk_shares(budget).log);
    struct statvfs disk;
    return statvfs(".", &disk) < 0 || (uint64_t)disk.f_bavail * disk.f_frsize + file_size(RECOVERY_FILE) >= needed;
}

bool recovery_can_keep(const char *file, uint64_t budget) {
    uint64_t size = history_file_size(file);
    return size <= budget / 5 * 2 && disk_has_space(file, budget, size);
}

bool recovery_fits_disk(const char *file, uint64_t budget) {
    return disk_has_space(file, budget, 0);
}

static int commit(Recovery *recovery, int result, uint64_t needed_bytes) {
    result = database_commit(recovery->database, result, NULL);
    if (result >= 0 && recovery->consumes && ftruncate(recovery->fd, (off_t)needed_bytes) < 0)
        result = negative_errno();
    recovery->pending_bytes = 0;
    recovery->written_bytes = history_file_size(recovery->file) + history_file_size(RECOVERY_FILE);
    return result;
}

static int copy_record(uint64_t key, const Buffer *data, uint64_t needed_bytes, void *context) {
    Recovery *recovery = context;
    uint64_t cost = data->size + DATABASE_PAGE_SIZE;
    /* What is committed is in the log and, a moment later, in the file as well. */
    if (recovery->written_bytes + 2 * (recovery->pending_bytes + cost) + recovery->shares.log > recovery->budget)
        return commit(recovery, 0, needed_bytes);

    recovery->pending_bytes += cost;
    int r = database_put(recovery->database, key, data->data, data->size, NULL);
    return r < 0 || recovery->pending_bytes >= recovery->shares.batch ? commit(recovery, r, needed_bytes) : 0;
}

static int copy_records(const char *file, uint64_t budget, bool consumes) {
    AUTO_CLOSE int fd = open(file, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return negative_errno();
    Recovery recovery = {.fd = fd, .consumes = consumes, .shares = disk_shares(budget), .file = file};
    recovery.written_bytes = history_file_size(file) + history_file_size(RECOVERY_FILE);
    /* A file that is over a lowered budget already has only to get no larger. */
    recovery.budget = MAX(budget, recovery.written_bytes + recovery.written_bytes / 16);
    int r = database_open(RECOVERY_FILE, DATABASE_HISTORY, &recovery.database, NULL);
    if (r >= 0)
        r = database_limit(recovery.database, recovery.budget, recovery.shares.log, NULL);
    if (r >= 0)
        r = salvage_records(fd, copy_record, &recovery);
    if (r >= 0)
        r = commit(&recovery, 0, 0);
    database_close(recovery.database);
    return r;
}

static int rename_with_log(const char *from, const char *to) {
    if ((rename(history_log_of(from).text, history_log_of(to).text) < 0 && errno != ENOENT) || rename(from, to) < 0)
        return negative_errno();
    return 0;
}

/* Renames it, with its log, to the prefix and the first free number. */
static int set_aside(const char *file, const char *prefix, Word *ret_name) {
    unsigned number = 0;
    do
        *ret_name = word_format("%s%u", prefix, ++number);
    while (access(ret_name->text, F_OK) == 0);
    return rename_with_log(file, ret_name->text);
}

int recover_damaged(const char *file, uint64_t budget, Word *ret_kept) {
    *ret_kept = (Word){0};
    bool consumes = !recovery_can_keep(file, budget);
    uint64_t size = file_size(file);
    int r = copy_records(file, budget, consumes);
    /* While the file is whole, a later try may do better. Once it is cut, what has been committed is used. */
    if (r < 0 && file_size(file) == size) {
        if (r == -EBADMSG)
            recovery_discard();
        return r;
    }
    if (r >= 0 && consumes) {
        unlink(history_log_of(file).text);
    } else {
        r = set_aside(file, DAMAGED_FILE_PREFIX, ret_kept);
        if (r < 0)
            return r;
    }
    recovery_adopt_finished(file);
    return 0;
}

static int clear_the_way(const char *file, const struct stat *own_log, Word *ret_kept) {
    /* SQLite would play a log into whatever file is beside it. */
    Word log = history_log_of(file);
    bool is_own = own_log->st_nlink > 0 && !file_is_lost(log.text, own_log);
    if ((is_own || history_file_is_blank(file)) && unlink(log.text) < 0 && errno != ENOENT)
        return negative_errno();
    return history_file_is_blank(file) ? 0 : set_aside(file, FOUND_FILE_PREFIX, ret_kept);
}

int recover_removed(const char *file, const struct stat *log, Database **database, Word *ret_kept, Error *error) {
    *ret_kept = (Word){0};
    recovery_discard();
    int r = database_copy(*database, RECOVERY_FILE, error);
    bool is_whole = r >= 0;
    if (r < 0)
        recovery_discard();
    /* A removed file keeps its space until it is closed, and that space may be why it was removed. */
    if (r < 0 && r != -ENOSPC)
        return r;

    /* A file that was only renamed is left complete. */
    database_checkpoint(*database, NULL);
    r = clear_the_way(file, log, ret_kept);
    if (r >= 0 && is_whole && rename(RECOVERY_FILE, file) < 0)
        r = negative_errno();
    if (r < 0)
        return error_system(error, r, "cannot put a new one there");
    *database = database_close(*database);
    return is_whole;
}

void recovery_adopt_finished(const char *file) {
    if (history_file_is_blank(file) && file_size(RECOVERY_FILE) > 0)
        rename_with_log(RECOVERY_FILE, file);
}

void recovery_discard(void) {
    unlink(RECOVERY_FILE "-wal");
    unlink(RECOVERY_FILE "-journal");
    unlink(RECOVERY_FILE);
}
