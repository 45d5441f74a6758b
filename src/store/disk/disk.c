#include "store/disk/disk.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "store/disk/disk-writer.h"
#include "store/disk/recovery.h"
#include "store/epoch-codec.h"

#define FILE_PREFIX "history"
#define USUAL_FILE FILE_PREFIX ".db"

/* Reading a large history in full would delay the start; the rest is checked as it is read. */
#define CHECKED_AT_START_BYTES (UINT64_C(32) << 20)

#define LEAST_OWN_BUDGET (UINT64_C(256) << 10)

/* Enough for the log to work again, and little enough to pass through memory. */
#define SHRINK_IN_MEMORY_BYTES (UINT64_C(8) << 20)

static uint64_t own_budget(const Disk *disk) {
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
        if (!text_after(name, FILE_PREFIX) || text_after(name, disk->report.file) || text_after(name, RECOVERY_FILE))
            continue;
        bool is_damaged = text_after(name, DAMAGED_FILE_PREFIX);
        if (is_damaged && remove_damaged && unlink(name) == 0) {
            log_info("removed %s/%s to stay within disk_limit", disk->shown_path, name);
            continue;
        }
        disk->other_bytes += file_size(name);
        if (is_damaged && !*disk->report.damage)
            snprintf(disk->report.damage, sizeof disk->report.damage,
                     "%s/%s was damaged, and what could not be read from it is lost; it may be removed",
                     disk->shown_path, name);
    }
}

static void choose_file(Disk *disk) {
    DiskReport *report = &disk->report;
    uint32_t format = database_file_format(USUAL_FILE);
    if (format <= HISTORY_FORMAT || format == FORMAT_FOREIGN) {
        snprintf(report->file, sizeof report->file, USUAL_FILE);
        return;
    }
    snprintf(report->file, sizeof report->file, FILE_PREFIX "-format%u.db", HISTORY_FORMAT);
    snprintf(report->newer_file, sizeof report->newer_file,
             "%s/" USUAL_FILE " has format %" PRIu32
             ", from a newer perfcmp; it is left as it is, and history goes to %s",
             disk->shown_path, format, report->file);
    log_warning("%s", report->newer_file);
}

/* Why the file, or the log beside it, cannot be written; or 0. */
static int find_write_errno(const char *file) {
    return !history_file_is_blank(file) && (access(file, W_OK) < 0 || access(".", W_OK) < 0) ? errno : 0;
}

/* Replaces the catalog with what the file holds and what was in memory. */
static int load(Disk *disk, Error *error) {
    Archive *archive = disk->archive;
    CLEANUP(catalog_clear) Catalog loaded = {0};
    CLEANUP(database_closep) Database *database = NULL;
    uint64_t n_invalid = 0;
    disk->write_errno = find_write_errno(disk->report.file);
    int r =
        database_open(disk->report.file, disk->write_errno ? DATABASE_READ_ONLY : DATABASE_HISTORY, &database, error);
    if (r >= 0)
        r = catalog_load(&loaded, database, CHECKED_AT_START_BYTES, &n_invalid, error);
    if (r < 0)
        return r;
    disk->file_status = file_status(disk->report.file);
    disk->log_status = file_status(history_log_of(disk->report.file).text);
    /* SQLite believes what a page says of its free space, and would write over records that are intact. */
    bool is_broken =
        history_file_size(disk->report.file) <= CHECKED_AT_START_BYTES && database_check(database, NULL) == -EBADMSG;

    LOCK_SCOPE(&archive->lock);
    for (PartitionId id = 0; id < N_PARTITIONS; id++)
        PARTITION_FOREACH(item, &archive->catalog.partitions[id]) {
            Item unsaved = *item;
            unsaved.saved = unsaved.in_journal = false;
            if (item->data && catalog_add(&loaded, &unsaved, item->data) == -ENOMEM)
                return error_no_memory(error);
        }
    Catalog former = archive->catalog;
    archive->catalog = loaded;
    loaded = former;
    archive->database = TAKE_PTR(database);
    archive->damage = is_broken ? DAMAGE_TO_FILE : n_invalid ? DAMAGE_TO_RECORDS : 0;
    archive->n_damaged_records += n_invalid;
    disk->limited_to = 0;
    disk->journal = (Journal){0};
    return 0;
}

/* Goes on in a new file. */
static int rebuild(Disk *disk, Error *error) {
    DiskReport *report = &disk->report;
    if (!recovery_can_keep(report->file, own_budget(disk)))
        survey_other_files(disk, true);
    if (!recovery_fits_disk(report->file, own_budget(disk))) {
        disk->archive->damage |= DAMAGE_TO_FILE;
        return error_set(error, ENOSPC,
                         "it is damaged, and the disk is too full to copy what is intact (free some space%s)",
                         disk->may_open ? "" : " and restart");
    }
    /* Closing moves the log into the file. */
    disk->archive->database = database_close(disk->archive->database);
    Word kept;
    int r = recover_damaged(report->file, own_budget(disk), &kept);
    if (r < 0) {
        /* It serves what it can until the next try. */
        if (load(disk, NULL) >= 0)
            disk->archive->damage |= DAMAGE_TO_FILE;
        return error_system(error, r, "it is damaged and cannot be replaced");
    }

    snprintf(report->damage, sizeof report->damage,
             "%s/%s was damaged and %s%s; what was intact goes on in a new file, and the rest is lost",
             disk->shown_path, report->file, *kept.text ? "is kept as " : "too large to keep", kept.text);
    log_warning("%s", report->damage);
    recovery_discard();
    survey_other_files(disk, false);
    disk->may_open = true;
    r = load(disk, error);
    disk->archive->damage = 0;
    return r;
}

static int repair(Disk *disk, Error *error) {
    unsigned damage = atomic_exchange(&disk->archive->damage, 0);
    if (!damage)
        return 0;

    /* If the file could not be kept anyway, dropping the records does as much as a copy would. */
    const char *file = disk->report.file;
    if (damage == DAMAGE_TO_RECORDS && !recovery_can_keep(file, own_budget(disk))) {
        snprintf(disk->report.damage, sizeof disk->report.damage, "%s/%s had damaged records, which are lost",
                 disk->shown_path, file);
        log_warning("%s", disk->report.damage);
        return 0;
    }
    return rebuild(disk, error);
}

static int open_file(Disk *disk, Error *error) {
    bool is_foreign = database_file_format(disk->report.file) == FORMAT_FOREIGN;
    int r = load(disk, error);
    return r == -EBADMSG || is_foreign ? rebuild(disk, error) : r;
}

static int check_writable(const Disk *disk, Error *error) {
    return disk->write_errno ? error_system(error, disk->write_errno, "it can only be read") : 0;
}

static int restore(Disk *disk, Error *error) {
    DiskReport *report = &disk->report;
    Word kept;
    int r = recover_removed(report->file, &disk->log_status, &disk->archive->database, &kept, error);
    if (r < 0) {
        error_prefix(error, "it was removed or moved");
        return r;
    }
    snprintf(report->removal, sizeof report->removal, "%s/%s was %s%s; a new file has %s", disk->shown_path,
             report->file, *kept.text ? "replaced by a file that is kept as " : "removed or moved", kept.text,
             r > 0 ? "all of history" : "what was in memory, and the rest is lost, as no copy fitted the disk");
    report->removal_ns = clock_now_ns(CLOCK_BOOTTIME);
    log_warning("%s", report->removal);
    survey_other_files(disk, false);
    return 0;
}

/* Unlike a look-up by path, this needs no right to the folder's parents. */
static const char *find_folder(char path[PATH_MAX]) {
    if (!getcwd(path, PATH_MAX))
        *path = '\0';
    return path;
}

static int follow_folder(Disk *disk, Error *error) {
    if (!disk->folder_maker.enter || strcmp(find_folder((char[PATH_MAX]){0}), disk->folder) == 0)
        return 0;
    int r = disk->folder_maker.enter(disk->folder_maker.context, error);
    if (r < 0)
        error_prefix(error,
                     "its folder was removed or moved (a restart makes a new one, but run `perfcmpctl save` first)");
    else
        find_folder(disk->folder);
    return r;
}

/* Leaves the database open only if it is the one that the next start would find, and is as writable as that. */
static int follow_file(Disk *disk, Error *error) {
    const char *file = disk->report.file;
    Database **database = &disk->archive->database;
    if (file_is_lost(file, &disk->file_status))
        return restore(disk, error);
    if (disk->write_errno ? find_write_errno(file) : !file_is_lost(history_log_of(file).text, &disk->log_status))
        return 0;
    int r = disk->write_errno ? 0 : database_checkpoint(*database, error);
    if (r >= 0)
        *database = database_close(*database);
    return r;
}

/*
 * Even a deletion needs space in the log. Without any, the file is made smaller in memory and then written over, which
 * a crash in that moment damages.
 */
static int shrink_in_memory(Disk *disk, const DiskShares *shares, Error *error) {
    Archive *archive = disk->archive;
    Shed shed = disk->report.shed;
    DatabaseSize size = {0};
    archive->database = database_close(archive->database);
    int r = database_open(disk->report.file, DATABASE_MEMORY_LOG, &archive->database, error);
    if (r >= 0)
        r = disk_writer_flush(archive, shares, &shed, error);
    /* An epoch that is too large holds up nothing else. */
    if (r >= 0 || r == -EFBIG)
        r = database_size(archive->database, &size, error);
    if (r >= 0 && size.file_bytes > file_size(disk->report.file))
        r = error_set(error, ENOSPC, "the disk is full");
    if (r >= 0)
        r = database_checkpoint(archive->database, error);

    /* After a failure the file is as it was, and so is the catalog again. */
    archive->database = database_close(archive->database);
    int loaded = load(disk, r < 0 ? NULL : error);
    if (r >= 0)
        disk->report.shed = shed;
    return r < 0 ? r : loaded;
}

static int flush_within(Disk *disk, const DiskShares *shares, bool may_shed, Error *error) {
    Archive *archive = disk->archive;
    int r = disk->limited_to == shares->file ? 0 : database_limit(archive->database, shares->file, shares->log, error);
    disk->limited_to = r < 0 ? 0 : shares->file;
    return r < 0 ? r : disk_writer_flush(archive, shares, may_shed ? &disk->report.shed : NULL, error);
}

static void report_shortage(Disk *disk, const DiskShares *shares, bool has_shed) {
    DiskReport *report = &disk->report;
    bool is_news = !*report->shortage;
    if (!shares->is_short)
        *report->shortage = '\0';
    if (!shares->is_short || !has_shed)
        return;
    snprintf(report->shortage, sizeof report->shortage,
             "the file system leaves %s only %s, so history has shed its oldest %s: %" PRIu64
             " epochs are gone and others are coarser; free some space, or lower disk_limit",
             disk->shown_path, size_format(shares->file).text, size_format(report->shed.bytes).text,
             report->shed.n_epochs);
    if (is_news)
        log_warning("%s", report->shortage);
}

static int flush(Disk *disk, bool may_shed, Error *error) {
    if (own_budget(disk) < LEAST_OWN_BUDGET)
        return error_set(error, EDQUOT, "other history files there take up all of disk_limit");
    DatabaseSize size;
    int r = database_size(disk->archive->database, &size, error);
    if (r < 0)
        return r;
    DiskShares shares = disk_shares_available(disk->report.file, size.file_bytes, own_budget(disk));
    uint64_t shed_before = disk->report.shed.bytes;
    r = flush_within(disk, &shares, may_shed, error);

    if (r == -ENOSPC && size.file_bytes > shares.file && disk_overwrites_in_place()) {
        DiskShares step = shares;
        step.file = MAX(step.file, size.file_bytes - MIN(size.file_bytes, SHRINK_IN_MEMORY_BYTES));
        r = may_shed ? shrink_in_memory(disk, &step, error) : -EDQUOT;
        if (r >= 0)
            r = flush_within(disk, &shares, true, error);
    }
    report_shortage(disk, &shares, disk->report.shed.bytes > shed_before);
    /* Where space is short, every write must see how much is left. */
    disk->journal = (Journal){r >= 0 && !shares.is_short ? shares.journal : 0};
    if (r >= 0 && file_size(history_journal_of(disk->report.file).text) > disk->journal.room)
        disk_remove_journal(disk);
    return r;
}

/* A damaged link can name a page past the file's limit, which SQLite reports as a full disk. */
static bool only_seems_full(Disk *disk) {
    return !*disk->report.write_failure && recovery_fits_disk(disk->report.file, own_budget(disk)) &&
           database_check(disk->archive->database, NULL) == -EBADMSG;
}

static int write_changes(Disk *disk, bool may_use_journal, Error *error) {
    LOCK_SCOPE(&disk->archive->database_lock);
    int r = follow_folder(disk, error);
    if (r >= 0 && disk->archive->database)
        r = follow_file(disk, error);
    if (r >= 0 && !disk->archive->database)
        r = open_file(disk, error);
    if (r >= 0)
        r = check_writable(disk, error);
    if (r < 0)
        return r;

    r = repair(disk, error);
    if (r >= 0 && may_use_journal && !*disk->report.write_failure &&
        journal_append(&disk->journal, disk->report.file, disk->archive))
        return 0;
    if (r >= 0)
        r = flush(disk, disk->other_bytes == 0, error);
    if (r == -EDQUOT && disk->archive->database) {
        /* Damaged files go before any history does. */
        survey_other_files(disk, true);
        r = flush(disk, true, error);
    }
    if (!disk->archive->database || !(r == -EBADMSG || (r == -ENOSPC && only_seems_full(disk))))
        return r;
    r = rebuild(disk, error);
    return r < 0 ? r : flush(disk, true, error);
}

const char *disk_report_outlook(const DiskReport *report) {
    return report->is_final ? "new history stays in memory and ends with this run"
                            : "new history stays in memory until that is mended";
}

static void report_outcome(Disk *disk, int r, const Error *error) {
    DiskReport *report = &disk->report;
    bool had_problem = *report->write_failure;
    *report->write_failure = '\0';
    report->is_final = !disk->may_open;
    if (r < 0)
        snprintf(report->write_failure, sizeof report->write_failure, "cannot write %s/%s: %.350s", disk->shown_path,
                 report->file, error->message);
    if (r < 0 && !had_problem)
        log_warning("%s; %s", report->write_failure, disk_report_outlook(report));
    if (r >= 0 && had_problem)
        log_info("writing %s/%s again", disk->shown_path, report->file);
    report->bytes =
        disk->other_bytes + history_file_size(report->file) + file_size(history_journal_of(report->file).text);
}

static int replay_journal(Disk *disk, Error *error) {
    int r = journal_replay(disk->report.file, disk->archive);
    if (r == -ENOMEM)
        return error_no_memory(error);
    if (r < 0) {
        snprintf(disk->report.damage, sizeof disk->report.damage,
                 "%.300s/%.50s was damaged (%.60s), so the time before the last crash may have a gap", disk->shown_path,
                 history_journal_of(disk->report.file).text, r == -EBADMSG ? "a bad checksum" : strerror(-r));
        log_warning("%s", disk->report.damage);
    }
    return 0;
}

void disk_open(Disk *disk) {
    Error error;
    find_folder(disk->folder);
    choose_file(disk);
    recovery_adopt_finished(disk->report.file);
    survey_other_files(disk, false);
    disk->may_open = history_file_is_blank(disk->report.file);
    int r = open_file(disk, &error);
    if (r >= 0) {
        disk->may_open = true;
        r = replay_journal(disk, &error) ?: check_writable(disk, &error);
    }
    if (r >= 0) {
        r = repair(disk, &error);
        recovery_discard();
    }
    report_outcome(disk, r, &error);
}

bool disk_write(Disk *disk, bool may_use_journal) {
    if (!disk->may_open)
        return false;
    Error error;
    int r = write_changes(disk, may_use_journal, &error);
    report_outcome(disk, r, &error);
    return r >= 0;
}

void disk_remove_journal(const Disk *disk) {
    unlink(history_journal_of(disk->report.file).text);
}
