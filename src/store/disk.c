#include "store/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "store/disk-writer.h"
#include "store/salvage.h"

#define FILE_PREFIX "history"
#define USUAL_FILE FILE_PREFIX ".db"
#define SALVAGE_FILE FILE_PREFIX ".salvage"
#define DAMAGED_PREFIX FILE_PREFIX ".damaged-"

/* Reading a large history in full would delay the start; the rest is checked as it is read. */
#define CHECKED_AT_START_BYTES (UINT64_C(32) << 20)

#define LEAST_ROOM (UINT64_C(256) << 10)

DEFINE_CLEANUP(DIR *, closedir);

static Word log_of(const char *file) {
    return word_format("%s-wal", file);
}

static uint64_t size_of(const char *file) {
    struct stat status;
    return stat(file, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static uint64_t size_with_log(const char *file) {
    return size_of(file) + size_of(log_of(file).text);
}

static uint64_t room_of(const Disk *disk) {
    return disk->budget - MIN(disk->other_bytes, disk->budget);
}

/* Measures the files that were set aside, after removing the damaged ones if asked. True if it removed any. */
static bool survey_other_files(Disk *disk, bool remove_damaged) {
    CLEANUP(closedirp) DIR *folder = opendir(".");
    if (!folder)
        return false;
    bool removed = false;
    disk->other_bytes = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (!text_after(name, FILE_PREFIX) || text_after(name, disk->report.file))
            continue;
        bool is_damaged = text_after(name, DAMAGED_PREFIX);
        if (is_damaged && remove_damaged && unlink(name) == 0) {
            log_info("removed %s/%s to stay within disk_limit", disk->shown_path, name);
            removed = true;
            continue;
        }
        disk->other_bytes += size_of(name);
        if (is_damaged && !*disk->report.damage)
            snprintf(disk->report.damage, sizeof disk->report.damage,
                     "%s/%s was damaged, and what could not be read from it is lost; it may be removed",
                     disk->shown_path, name);
    }
    return removed;
}

/* UINT32_MAX if there is something there that is not a history; 0 if there is nothing, or it cannot be read. */
static uint32_t format_of(const char *file) {
    char header[DATABASE_HEADER_SIZE];
    AUTO_CLOSE int fd = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = fd < 0 ? 0 : read(fd, header, sizeof header);
    if (size <= 0)
        return 0;
    uint32_t format = database_format(header, (size_t)size);
    return format ? format : UINT32_MAX;
}

static void choose_file(Disk *disk) {
    DiskReport *report = &disk->report;
    uint32_t format = format_of(USUAL_FILE);
    if (format <= DATABASE_FORMAT || format == UINT32_MAX) {
        snprintf(report->file, sizeof report->file, USUAL_FILE);
        return;
    }
    snprintf(report->file, sizeof report->file, FILE_PREFIX "-format%u.db", DATABASE_FORMAT);
    snprintf(report->newer_file, sizeof report->newer_file,
             "%s/" USUAL_FILE " has format %" PRIu32
             ", from a newer perfcmp; it is left as it is, and history goes to %s",
             disk->shown_path, format, report->file);
    log_warning("%s", report->newer_file);
}

/* Replaces the catalog with what the file holds and what was in memory. The caller holds the database's lock. */
static int load(Disk *disk, Error *error) {
    Archive *archive = disk->archive;
    CLEANUP(catalog_clear) Catalog loaded = {0};
    CLEANUP(database_closep) Database *database = NULL;
    uint64_t n_unsound = 0;
    int r = database_open(disk->report.file, DATABASE_HISTORY, &database, error);
    if (r >= 0)
        r = catalog_load(&loaded, database, CHECKED_AT_START_BYTES, &n_unsound, error);
    if (r < 0)
        return r;

    LOCK_SCOPE(&archive->lock);
    for (ShelfId id = 0; id < N_SHELVES; id++)
        SHELF_FOREACH(item, &archive->catalog.shelves[id]) {
            Item unsaved = *item;
            unsaved.saved = false;
            if (item->data && catalog_add(&loaded, &unsaved, item->data) == -ENOMEM)
                return error_no_memory(error);
        }
    Catalog former = archive->catalog;
    archive->catalog = loaded;
    loaded = former;
    archive->database = TAKE_PTR(database);
    archive->damage = n_unsound ? DAMAGE_TO_RECORDS : DAMAGE_NONE;
    archive->n_damaged_records += n_unsound;
    disk->limited_to = 0;
    return 0;
}

typedef struct Rescue {
    Database *database;
    DiskShares shares;
    uint64_t pending_bytes;
    uint64_t n_pending;
    uint64_t n_records;
} Rescue;

static int commit_rescued(Rescue *rescue, int result) {
    result = database_end(rescue->database, result, NULL);
    rescue->n_records += result < 0 ? 0 : rescue->n_pending;
    rescue->n_pending = rescue->pending_bytes = 0;
    return result;
}

static int rescue_record(uint64_t key, const Buffer *data, void *context) {
    Rescue *rescue = context;
    if (data->size > rescue->shares.record)
        return 0;
    int r = rescue->n_pending++ ? 0 : database_begin(rescue->database, NULL);
    if (r >= 0)
        r = database_put(rescue->database, key, data->data, data->size, NULL);
    rescue->pending_bytes += data->size + DATABASE_PAGE_SIZE;
    return r < 0 || rescue->pending_bytes >= rescue->shares.batch ? commit_rescued(rescue, r) : 0;
}

/* Copies the intact records to SALVAGE_FILE, the coarsest first, for as long as there is room. Returns how many. */
static uint64_t rescue_records(const Disk *disk) {
    uint64_t room = room_of(disk) - MIN(size_with_log(disk->report.file), room_of(disk));
    Rescue rescue = {.shares = disk_shares(room)};
    AUTO_CLOSE int fd = open(disk->report.file, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && room >= LEAST_ROOM && database_open(SALVAGE_FILE, DATABASE_HISTORY, &rescue.database, NULL) >= 0 &&
        database_limit(rescue.database, rescue.shares.file, rescue.shares.log, NULL) >= 0 &&
        salvage_records(fd, rescue_record, &rescue) >= 0 && rescue.n_pending > 0)
        commit_rescued(&rescue, 0);
    database_close(rescue.database);
    return rescue.n_records;
}

static int rename_with_log(const char *from, const char *to) {
    if (rename(from, to) < 0 || (rename(log_of(from).text, log_of(to).text) < 0 && errno != ENOENT))
        return negative_errno();
    return 0;
}

static void remove_salvage_file(void) {
    unlink(SALVAGE_FILE "-wal");
    unlink(SALVAGE_FILE "-journal");
    unlink(SALVAGE_FILE);
}

/* Sets the damaged file aside, and goes on in a new one. The caller holds the database's lock. */
static int rebuild(Disk *disk, Error *error) {
    DiskReport *report = &disk->report;
    /* Closing moves the log into the file. */
    disk->archive->database = database_close(disk->archive->database);
    uint64_t n_records = rescue_records(disk);

    Word kept;
    unsigned number = 0;
    do
        kept = word_format(DAMAGED_PREFIX "%u", ++number);
    while (access(kept.text, F_OK) == 0);
    int r = rename_with_log(report->file, kept.text);
    if (r >= 0 && n_records > 0)
        r = rename_with_log(SALVAGE_FILE, report->file);
    remove_salvage_file();
    if (r < 0)
        return error_system(error, r, "it is damaged and cannot be replaced");

    snprintf(report->damage, sizeof report->damage,
             "%s/%s was damaged and is kept as %s; %" PRIu64 " intact records were recovered, and the rest is lost",
             disk->shown_path, report->file, kept.text, n_records);
    log_warning("%s", report->damage);
    survey_other_files(disk, false);
    disk->may_open = true;
    r = load(disk, error);
    LOCK_SCOPE(&disk->archive->lock);
    disk->archive->damage = DAMAGE_NONE;
    return r;
}

static int mend(Disk *disk, Error *error) {
    Archive *archive = disk->archive;
    pthread_mutex_lock(&archive->lock);
    Damage damage = archive->damage;
    archive->damage = DAMAGE_NONE;
    pthread_mutex_unlock(&archive->lock);
    if (damage == DAMAGE_NONE)
        return 0;

    /* A copy that has no room for everything would lose far more than the records that are damaged. */
    if (damage == DAMAGE_TO_RECORDS && size_with_log(disk->report.file) > room_of(disk) / 5 * 2) {
        snprintf(disk->report.damage, sizeof disk->report.damage, "%s/%s had damaged records, which are lost",
                 disk->shown_path, disk->report.file);
        log_warning("%s", disk->report.damage);
        return 0;
    }
    LOCK_SCOPE(&archive->database_lock);
    return rebuild(disk, error);
}

static int open_file(Disk *disk, Error *error) {
    LOCK_SCOPE(&disk->archive->database_lock);
    bool is_foreign = format_of(disk->report.file) == UINT32_MAX;
    int r = load(disk, error);
    return r == -EBADMSG || is_foreign ? rebuild(disk, error) : r;
}

static int flush(Disk *disk, bool may_shed, Error *error) {
    uint64_t room = room_of(disk);
    if (room < LEAST_ROOM)
        return error_set(error, EDQUOT, "other history files there take up all of disk_limit");
    DiskShares shares = disk_shares(room);
    if (disk->limited_to != room) {
        LOCK_SCOPE(&disk->archive->database_lock);
        int r = database_limit(disk->archive->database, shares.file, shares.log, error);
        if (r < 0)
            return r;
        disk->limited_to = room;
    }
    return disk_writer_flush(disk->archive, &shares, may_shed, error);
}

static int write_changes(Disk *disk, Error *error) {
    int r = disk->archive->database ? 0 : open_file(disk, error);
    if (r >= 0)
        r = mend(disk, error);
    if (r >= 0)
        r = flush(disk, disk->other_bytes == 0, error);
    if (r == -EDQUOT && disk->archive->database) {
        /* Damaged files go before any history does. */
        survey_other_files(disk, true);
        r = flush(disk, true, error);
    }
    if (r != -EBADMSG || !disk->archive->database)
        return r;

    pthread_mutex_lock(&disk->archive->database_lock);
    r = rebuild(disk, error);
    pthread_mutex_unlock(&disk->archive->database_lock);
    return r < 0 ? r : flush(disk, true, error);
}

static void report_outcome(Disk *disk, int r, const Error *error) {
    DiskReport *report = &disk->report;
    bool had_problem = *report->write_problem;
    *report->write_problem = '\0';
    if (r < 0)
        snprintf(report->write_problem, sizeof report->write_problem,
                 "cannot write %s/%s: %s; new history stays in memory %s", disk->shown_path, report->file,
                 error->message, disk->may_open ? "until that is mended" : "and ends with this run");
    if (r < 0 && !had_problem)
        log_warning("%s", report->write_problem);
    if (r >= 0 && had_problem)
        log_info("writing %s/%s again", disk->shown_path, report->file);
    report->bytes = disk->other_bytes + size_with_log(report->file);
    report->room = room_of(disk);
}

void disk_open(Disk *disk) {
    Error error;
    remove_salvage_file();
    choose_file(disk);
    survey_other_files(disk, false);
    disk->may_open = size_of(disk->report.file) == 0;
    int r = open_file(disk, &error);
    if (r >= 0) {
        disk->may_open = true;
        r = mend(disk, &error);
    }
    report_outcome(disk, r, &error);
}

bool disk_write(Disk *disk) {
    if (!disk->may_open)
        return false;
    Error error;
    int r = write_changes(disk, &error);
    report_outcome(disk, r, &error);
    return r >= 0;
}
