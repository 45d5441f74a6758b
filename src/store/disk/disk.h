/*
 * An archive's files in the working directory: opening them, writing what is new within the budget, and starting
 * afresh with what is intact after damage or removal. One thread calls all of this, and holds the database's lock
 * throughout, but between transactions.
 *
 * A failure that is not damage leaves the file as it is. So does a file of a newer format, beside which history goes to
 * history-formatN.db. One that cannot be written is served as it is, with its log, until that changes.
 *
 * Before each write, the folder, the file and its log must still be in their places. If not, the folder is made again
 * and all of history is copied from the file that is still open. The unit's sandbox does not let the state directory
 * itself be made again; the daemon then keeps trying, and still serves all of history.
 */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/json.h"
#include "store/archive.h"
#include "store/disk/history-file.h"
#include "store/disk/journal.h"

/* What `status` tells. */
typedef struct DiskReport {
    char file[32];
    uint64_t bytes;
    Shed shed;
    /* Each is a sentence or empty. */
    char write_failure[512];
    char newer_file[512];
    char damage[512];
    char shortage[512];
    char removal[512];
    int64_t removal_ns; /* CLOCK_BOOTTIME */
    bool is_final;      /* nothing will be written in this run */
} DiskReport;

/* What a failure to write means for new history. */
const char *disk_report_outlook(const DiskReport *report);

typedef struct Disk {
    Archive *archive;
    char *shown_path;
    FolderMaker folder_maker;
    /* What was opened. */
    char folder[PATH_MAX];
    struct stat file_status;
    struct stat log_status;
    int write_errno; /* why the database is open for reading only, or 0 */
    uint64_t budget;
    uint64_t other_bytes;
    uint64_t limited_to; /* the size that the database was last told of */
    /* False while a file may hold epochs that the catalog does not know, whose numbers new ones could clash with. */
    bool may_open;
    Journal journal;
    DiskReport report;
} Disk;

/* Loads the archive's catalog. Any failure leaves the archive without a database, and is in the report. */
void disk_open(Disk *disk);

/*
 * Deals with damage, opens the file if it can do so now, and writes out every change that is not held back: to the
 * journal if it may and that has room. True if all is written.
 */
bool disk_write(Disk *disk, bool may_use_journal);

/* Once the database has everything. */
void disk_remove_journal(const Disk *disk);
