#include "store/disk.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "store/disk-writer.h"
#include "store/rescue.h"

#define FILE_PREFIX "history"
#define USUAL_FILE FILE_PREFIX ".db"

/* Reading a large history in full would delay the start; the rest is checked as it is read. */
#define CHECKED_AT_START_BYTES (UINT64_C(32) << 20)

#define LEAST_ROOM (UINT64_C(256) << 10)

static uint64_t room_of(const Disk *disk) {
    return disk->budget - MIN(disk->other_bytes, disk->budget);
}

/* Measures the files that were set aside, after removing the damaged ones if asked. */
static void survey_other_files(Disk *disk, bool remove_damaged) {
    AUTO_CLOSEDIR DIR *folder = opendir(".");
    if (!folder)
        return;
    disk->other_bytes = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (!text_after(name, FILE_PREFIX) || text_after(name, disk->report.file) || text_after(name, RESCUE_FILE))
            continue;
        bool is_damaged = text_after(name, DAMAGED_FILE_PREFIX);
        if (is_damaged && remove_damaged && unlink(name) == 0) {
            log_info("removed %s/%s to stay within disk_limit", disk->shown_path, name);
            continue;
        }
        struct stat status;
        disk->other_bytes += stat(name, &status) == 0 ? (uint64_t)status.st_size : 0;
        if (is_damaged && !*disk->report.damage)
            snprintf(disk->report.damage, sizeof disk->report.damage,
                     "%s/%s was damaged, and what could not be read from it is lost; it may be removed",
                     disk->shown_path, name);
    }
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
    /* SQLite believes what a page says of its free space, and would write over records that are intact. */
    bool is_broken =
        history_file_size(disk->report.file) <= CHECKED_AT_START_BYTES && database_check(database, NULL) == -EBADMSG;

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
    archive->damage = MAX(is_broken ? DAMAGE_TO_FILE : DAMAGE_NONE, n_unsound ? DAMAGE_TO_RECORDS : DAMAGE_NONE);
    archive->n_damaged_records += n_unsound;
    disk->limited_to = 0;
    return 0;
}

static void note_damage_to_file(Disk *disk) {
    LOCK_SCOPE(&disk->archive->lock);
    disk->archive->damage = DAMAGE_TO_FILE;
}

/* Goes on in a new file. The caller holds the database's lock. */
static int rebuild(Disk *disk, Error *error) {
    DiskReport *report = &disk->report;
    if (!rescue_can_keep(report->file, room_of(disk)))
        survey_other_files(disk, true);
    if (!rescue_fits_disk(report->file, room_of(disk))) {
        note_damage_to_file(disk);
        return error_set(error, ENOSPC,
                         "it is damaged, and the disk is too full to copy what is intact (free some space%s)",
                         disk->may_open ? "" : " and restart");
    }
    /* Closing moves the log into the file. */
    disk->archive->database = database_close(disk->archive->database);
    Word kept;
    int r = rescue_file(report->file, room_of(disk), &kept);
    if (r < 0) {
        /* It serves what it can until the next try. */
        if (load(disk, NULL) >= 0)
            note_damage_to_file(disk);
        return error_system(error, r, "it is damaged and cannot be replaced");
    }

    snprintf(report->damage, sizeof report->damage,
             "%s/%s was damaged and %s%s; what was intact goes on in a new file, and the rest is lost",
             disk->shown_path, report->file, *kept.text ? "is kept as " : "too large to keep", kept.text);
    log_warning("%s", report->damage);
    rescue_discard();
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

    /* If the file could not be kept anyway, dropping the records does as much as a copy would. */
    const char *file = disk->report.file;
    if (damage == DAMAGE_TO_RECORDS && !rescue_can_keep(file, room_of(disk))) {
        snprintf(disk->report.damage, sizeof disk->report.damage, "%s/%s had damaged records, which are lost",
                 disk->shown_path, file);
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

/* A damaged link can name a page past the file's limit, which SQLite reports as a full disk. */
static bool only_seems_full(Disk *disk) {
    if (*disk->report.write_problem || !rescue_fits_disk(disk->report.file, room_of(disk)))
        return false;
    LOCK_SCOPE(&disk->archive->database_lock);
    return database_check(disk->archive->database, NULL) == -EBADMSG;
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
    if (!disk->archive->database || !(r == -EBADMSG || (r == -ENOSPC && only_seems_full(disk))))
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
    report->bytes = disk->other_bytes + history_file_size(report->file);
}

void disk_open(Disk *disk) {
    Error error;
    choose_file(disk);
    rescue_adopt_finished(disk->report.file);
    survey_other_files(disk, false);
    disk->may_open = history_file_is_blank(disk->report.file);
    int r = open_file(disk, &error);
    if (r >= 0) {
        disk->may_open = true;
        r = mend(disk, &error);
        rescue_discard();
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
