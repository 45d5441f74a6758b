/* Damaged files, failing disks and crashes. */
#include <endian.h>
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "../support/seeded.h"
#include "../support/store-rig.h"
#include "../support/unit.h"
#include "base/clock.h"
#include "base/file.h"
#include "store/catalog.h"
#include "store/disk/database.h"
#include "store/epoch-codec.h"

#define FILE_NAME "history.db"
#define JOURNAL_NAME "history.db-recent"
#define KEPT_NAME "history.damaged-1"
#define PAGE ((size_t)DATABASE_PAGE_SIZE)
/* From "Database File Format" in SQLite's documentation. */
#define FIRST_FREE_TRUNK 32
#define TABLE_LEAF 0x0d
#define LEAF_N_CELLS 3
#define LEAF_CONTENT_START 5
#define LEAF_HEADER_SIZE 8
#define MOST_LOCAL (PAGE - 35)
#define LEAST_LOCAL ((PAGE - 12) * 32 / 255 - 23)

#define AUTO_RIG CLEANUP(rig_clear)
#define AUTO_BUFFER CLEANUP(buffer_clear)

/* Writes fail while this is 0, and count it down while it is positive. */
static atomic_long writes_left = -1;
static atomic_bool fail_only_once;
/* As under a quota. */
static atomic_bool seems_to_have_room;
static atomic_bool writes_hang;
/* Follows every write while it is not 0. */
static _Atomic uint64_t peak_disk_bytes;

static ssize_t faulty_pwrite(int fd, const void *bytes, size_t size, off_t offset) {
    while (writes_hang)
        usleep(1000);
    if (writes_left == 0) {
        writes_left = fail_only_once ? -1 : 0;
        errno = fail_only_once ? EIO : ENOSPC;
        return -1;
    }
    if (writes_left > 0)
        writes_left--;
    ssize_t written = pwrite(fd, bytes, size, offset);
    uint64_t disk_bytes = peak_disk_bytes ? rig_disk_bytes() : 0;
    peak_disk_bytes = MAX(peak_disk_bytes, disk_bytes);
    return written;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int statvfs(const char *path, struct statvfs *ret) {
    (void)path;
    *ret = (struct statvfs){.f_frsize = PAGE, .f_bavail = writes_left == 0 && !seems_to_have_room ? 0 : UINT32_MAX};
    return 0;
}

/* The read that finds this at 0 fails. */
static atomic_long reads_left = -1;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t pread(int fd, void *bytes, size_t size, off_t offset) {
    if (reads_left >= 0 && reads_left-- == 0) {
        errno = EIO;
        return -1;
    }
    return preadv(fd, &(struct iovec){bytes, size}, 1, offset);
}

static int install_faulty_pwrite(void **state) {
    (void)state;
    sqlite3_vfs *vfs = sqlite3_vfs_find("unix");
    vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)faulty_pwrite);
    return vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)faulty_pwrite);
}

static void load_file(const char *name, Buffer *content) {
    Error error;
    require_ok(file_read(AT_FDCWD, name, (size_t)1 << 30, content, &error), error);
}

static void put_file(const char *name, const void *bytes, size_t size) {
    AUTO_CLOSE int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    require(fd >= 0 && file_write_all(fd, bytes, size) >= 0);
}

static void assert_file_is(const char *name, const Buffer *expected) {
    AUTO_BUFFER Buffer content = {0};
    load_file(name, &content);
    assert_int_equal(content.size, expected->size);
    assert_memory_equal(content.data, expected->data, content.size);
}

/* Two hours, most of them in one tier only, closed, and the bytes of its file. */
static void make_history(Rig *rig, Buffer *file) {
    rig->n_cgroups = 150;
    rig_start(rig, "keep_epochs = 1m\nkeep_10s = 1m\nkeep_1m = 1m");
    rig_record(rig, 2 * NS_PER_HOUR, NS_PER_MINUTE);
    rig_close(rig);
    load_file(FILE_NAME, file);
}

/* Returns how many epochs are still served, all of them right. */
static uint64_t open_damaged(Rig *rig, const Buffer *damaged) {
    unlink(KEPT_NAME);
    put_file(FILE_NAME, damaged->data, damaged->size);
    size_t n_given = rig->n_given;
    rig_open(rig);
    uint64_t n_served = rig_check_all(rig);
    if (n_served < n_given) {
        assert_true(rig_status_mentions(rig, "was damaged and is kept as " KEPT_NAME));
        assert_int_equal(access(KEPT_NAME, F_OK), 0);
    }

    /* Sums are checked by number, and a store that has lost everything counts from 1 again. */
    if (store_next_epoch_number(rig->store) > n_given) {
        rig_record(rig, 3 * NS_PER_SECOND, NS_PER_SECOND);
        assert_int_equal(rig_status_number(rig, "unwritten_bytes"), 0);
        assert_true(rig_check_all(rig) >= n_served + 3);
    }
    rig_close(rig);
    rig->n_given = n_given;
    return n_served;
}

TEST(any_zeroed_page_costs_only_what_was_on_it) {
    AUTO_RIG Rig rig = {0};
    AUTO_BUFFER Buffer file = {0};
    make_history(&rig, &file);
    unsigned n_losses = 0;
    for (size_t offset = 0; offset < file.size; offset += PAGE) {
        char saved[PAGE];
        memcpy(saved, file.data + offset, PAGE);
        memset(file.data + offset, 0, PAGE);
        uint64_t n_served = open_damaged(&rig, &file);
        assert_in_range(n_served, offset < 3 * PAGE ? 120 : 60, 120);
        n_losses += n_served < 120;
        if (offset == 0)
            assert_file_is(KEPT_NAME, &file);
        memcpy(file.data + offset, saved, PAGE);
    }
    assert_true(n_losses > 5);
}

TEST(a_flipped_byte_never_gives_a_wrong_number) {
    AUTO_RIG Rig rig = {0};
    AUTO_BUFFER Buffer file = {0};
    make_history(&rig, &file);
    uint64_t seed = 1;
    unsigned n_losses = 0;
    for (int i = 0; i < 80; i++) {
        /* The tree's structure is in the first bytes of its pages. */
        size_t offset = (1 + seeded_below(&seed, file.size / PAGE - 1)) * PAGE + seeded_below(&seed, i % 2 ? PAGE : 16);
        file.data[offset] ^= 0x55;
        uint64_t n_served = open_damaged(&rig, &file);
        assert_in_range(n_served, 60, 120);
        n_losses += n_served < 120;
        file.data[offset] ^= 0x55;
    }
    assert_true(n_losses > 5);
}

TEST(a_record_under_a_wrong_key_is_reported) {
    AUTO_RIG Rig rig = {0};
    AUTO_BUFFER Buffer file = {0};
    make_history(&rig, &file);
    for (PartitionId partition = PARTITION_DICTIONARIES; partition <= PARTITION_TOP_TIER; partition++) {
        put_file(FILE_NAME, file.data, file.size);
        sqlite3 *sqlite = NULL;
        char *change =
            sqlite3_mprintf("UPDATE records SET key = key + 1 WHERE key >> %d = %d", KEY_NUMBER_BITS, partition);
        require(sqlite3_open(FILE_NAME, &sqlite) == SQLITE_OK &&
                sqlite3_exec(sqlite, change, NULL, NULL, NULL) == SQLITE_OK && sqlite3_close(sqlite) == SQLITE_OK);
        sqlite3_free(change);
        AUTO_BUFFER Buffer damaged = {0};
        load_file(FILE_NAME, &damaged);
        assert_in_range(open_damaged(&rig, &damaged), 10, 119);
    }
}

static size_t number_at(const Buffer *file, size_t offset) {
    uint32_t number;
    memcpy(&number, file->data + offset, sizeof number);
    return be32toh(number);
}

/* Such a page keeps its old bytes. Each trunk of the free list has the next one's number, a count, and so many pages.
 */
static bool page_is_free(const Buffer *file, size_t offset) {
    for (size_t trunk = number_at(file, FIRST_FREE_TRUNK); trunk > 0; trunk = number_at(file, (trunk - 1) * PAGE))
        for (size_t i = 0; i < number_at(file, (trunk - 1) * PAGE + 4); i++)
            if (number_at(file, (trunk - 1) * PAGE + 8 + 4 * i) == offset / PAGE + 1)
                return true;
    return false;
}

TEST(a_page_that_overstates_its_free_space_is_not_written_over) {
    AUTO_RIG Rig rig = {0};
    AUTO_BUFFER Buffer file = {0};
    make_history(&rig, &file);
    for (size_t offset = PAGE; offset < file.size; offset += PAGE) {
        if (file.data[offset] != TABLE_LEAF || page_is_free(&file, offset))
            continue;
        uint16_t start;
        char *field = file.data + offset + LEAF_CONTENT_START;
        memcpy(&start, field, 2);
        memcpy(field, &(uint16_t){htobe16((uint16_t)(be16toh(start) + 16))}, 2);
        assert_int_equal(open_damaged(&rig, &file), 120);
        assert_file_is(KEPT_NAME, &file);
        memcpy(field, &start, 2);
    }
}

/* Makes the top tier's records, which only a query reads, go on far past the end of the file. */
static void damage_links(uint8_t *page) {
    for (size_t i = 0; page[0] == TABLE_LEAF && i < page[LEAF_N_CELLS + 1]; i++) {
        const uint8_t *pointer = page + LEAF_HEADER_SIZE + 2 * i;
        uint8_t *cell = page + (pointer[0] << 8 | pointer[1]);
        size_t size = cell[0] < 0x80 ? cell[0] : (size_t)(cell[0] & 0x7f) << 7 | cell[1];
        size_t local_size = LEAST_LOCAL + (size - LEAST_LOCAL) % (PAGE - 4);
        /* The size takes two bytes, and the key nine, of seven bits each at first. */
        if (size > MOST_LOCAL && ((cell[2] & 0x7f) << 1 | (cell[3] >> 6 & 1)) == PARTITION_TOP_TIER)
            cell[11 + (local_size <= MOST_LOCAL ? local_size : LEAST_LOCAL)] = 0x55;
    }
}

TEST(a_link_that_is_damaged_while_running_is_not_taken_for_a_full_disk) {
    AUTO_RIG Rig rig = {.n_cgroups = 150};
    AUTO_BUFFER Buffer file = {0};
    rig_start(&rig, "keep_epochs = 1d");
    rig_record(&rig, 4 * NS_PER_HOUR, NS_PER_MINUTE);
    rig_close(&rig);
    rig_open(&rig);

    load_file(FILE_NAME, &file);
    for (size_t offset = PAGE; offset < file.size; offset += PAGE)
        damage_links((uint8_t *)file.data + offset);
    AUTO_CLOSE int fd = open(FILE_NAME, O_WRONLY | O_CLOEXEC);
    require(fd >= 0 && file_write_all(fd, file.data, file.size) >= 0);
    rig_record(&rig, 4 * NS_PER_HOUR, NS_PER_MINUTE);
    assert_true(rig_status_mentions(&rig, "is kept as " KEPT_NAME));
    assert_int_equal(rig_status_number(&rig, "unwritten_bytes"), 0);
    assert_int_equal(rig_check_all(&rig), 480);
}

TEST(a_truncated_file_is_kept_and_what_is_left_is_served) {
    AUTO_RIG Rig rig = {0};
    AUTO_BUFFER Buffer file = {0};
    make_history(&rig, &file);
    assert_in_range(open_damaged(&rig, &(Buffer){file.data, file.size - 3000}), 90, 120);
    Buffer half = {file.data, file.size / 2 + 1};
    assert_in_range(open_damaged(&rig, &half), 10, 110);
    assert_file_is(KEPT_NAME, &half);
    assert_int_equal(open_damaged(&rig, &(Buffer){file.data, 50}), 0);
}

TEST(damage_while_running_is_found_by_a_query_and_mended) {
    AUTO_RIG Rig rig = {0};
    AUTO_BUFFER Buffer file = {0};
    make_history(&rig, &file);
    rig_configure(&rig, "");
    rig_open(&rig);
    rig_record(&rig, 4 * NS_PER_HOUR, NS_PER_MINUTE);
    rig_close(&rig);
    rig_open(&rig);

    load_file(FILE_NAME, &file);
    AUTO_CLOSE int fd = open(FILE_NAME, O_WRONLY | O_CLOEXEC);
    for (size_t offset = 4 * PAGE; offset < file.size; offset += 9 * PAGE)
        require(pwrite(fd, (char[PAGE]){0}, PAGE, (off_t)offset) == PAGE);
    assert_in_range(rig_check_all(&rig), 200, 359);
    rig_record(&rig, NS_PER_MINUTE, NS_PER_SECOND);
    assert_true(rig_status_mentions(&rig, "is kept as " KEPT_NAME));
    assert_int_equal(rig_status_number(&rig, "unwritten_bytes"), 0);

    uint64_t n_served = rig_check_all(&rig);
    rig_close(&rig);
    rig_open(&rig);
    assert_int_equal(rig_check_all(&rig), n_served);
    assert_true(rig_status_mentions(&rig, KEPT_NAME " was damaged"));
}

TEST(no_write_passes_the_budget_and_a_damaged_file_goes_before_history) {
    AUTO_RIG Rig rig = {.n_cgroups = 400};
    rig_start(&rig, "disk_limit = 4M");
    rig_close(&rig);
    put_file(FILE_NAME, "x", 1);
    require(truncate(FILE_NAME, 3 << 19) == 0);
    rig_open(&rig);
    assert_int_equal(access(KEPT_NAME, F_OK), 0);
    peak_disk_bytes = 1;
    rig_record(&rig, 430 * NS_PER_SECOND, NS_PER_SECOND);
    assert_int_equal(access(KEPT_NAME, F_OK), -1);
    assert_int_equal(rig_read(&rig, (ReadRequest){.first_epoch = 1, .last_epoch = 1}).n_epochs, 1);

    rig_record(&rig, 600 * NS_PER_SECOND, NS_PER_SECOND);
    assert_true(rig_read(&rig, (ReadRequest){.first_epoch = 1, .last_epoch = 1}).n_epochs > 1);
    assert_in_range(atomic_exchange(&peak_disk_bytes, 0), 7 << 19, 4 << 20);
}

TEST(a_damaged_file_that_fills_the_budget_is_replaced_within_it) {
    AUTO_RIG Rig rig = {.n_cgroups = 400};
    rig_start(&rig, "disk_limit = 4M");
    rig_record(&rig, 1500 * NS_PER_SECOND, NS_PER_SECOND);
    rig_close(&rig);
    assert_true(rig_disk_bytes() > 3 << 20);
    AUTO_CLOSE int fd = open(FILE_NAME, O_WRONLY | O_CLOEXEC);
    require(pwrite(fd, (char[PAGE]){0}, PAGE, 0) == PAGE);

    peak_disk_bytes = 1;
    rig_open(&rig);
    assert_in_range(atomic_exchange(&peak_disk_bytes, 0), 3 << 20, 4 << 20);
    assert_true(rig_status_mentions(&rig, "too large to keep"));
    assert_int_equal(rig_check_all(&rig), 1500);
}

TEST(a_newer_format_is_left_intact_and_named_while_recording_goes_on) {
    AUTO_RIG Rig rig = {0};
    AUTO_BUFFER Buffer file = {0};
    make_history(&rig, &file);
    file.data[63] = 9;
    put_file(FILE_NAME, file.data, file.size);
    rig.n_given = 0;
    for (uint64_t run = 1; run <= 2; run++) {
        rig_open(&rig);
        rig_record(&rig, 5 * NS_PER_SECOND, NS_PER_SECOND);
        assert_true(rig_status_mentions(&rig, FILE_NAME " has format 9"));
        assert_int_equal(rig_check_all(&rig), 5 * run);
        rig_close(&rig);
    }
    assert_file_is(FILE_NAME, &file);
}

/* An older daemon reads the format from the file's header, and would take newer records under its own for damage. */
TEST(the_format_in_the_header_is_raised_before_anything_is_added) {
    AUTO_RIG Rig rig = {0};
    AUTO_BUFFER Buffer file = {0};
    AUTO_BUFFER Buffer now = {0};
    make_history(&rig, &file);
    file.data[63] = 1;
    put_file(FILE_NAME, file.data, file.size);
    writes_left = 0;
    rig_open(&rig);
    rig_record(&rig, 5 * NS_PER_SECOND, NS_PER_SECOND);
    assert_file_is(FILE_NAME, &file);

    writes_left = -1;
    store_flush(rig.store);
    assert_int_equal(rig_status_number(&rig, "unwritten_bytes"), 0);
    load_file(FILE_NAME, &now);
    assert_int_equal(database_format(now.data, now.size), HISTORY_FORMAT);
    assert_int_equal(rig_check_all(&rig), 125);
}

TEST(on_a_full_disk_old_data_survives_and_writing_resumes) {
    AUTO_RIG Rig rig = {0};
    AUTO_BUFFER Buffer file = {0};
    make_history(&rig, &file);
    writes_left = 0;
    rig_open(&rig);
    rig_record(&rig, NS_PER_HOUR, 20 * NS_PER_SECOND);
    assert_true(rig_status_mentions(&rig, "the disk is full"));
    assert_int_equal(rig_check_all(&rig), rig.n_given);

    writes_left = -1;
    store_flush(rig.store);
    assert_false(rig_status_mentions(&rig, "cannot write"));
    rig_close(&rig);
    rig_open(&rig);
    assert_int_equal(rig_check_all(&rig), rig.n_given);
}

TEST(damage_on_a_full_disk_costs_no_more_than_on_an_empty_one) {
    AUTO_RIG Rig rig = {0};
    AUTO_BUFFER Buffer file = {0};
    make_history(&rig, &file);
    for (size_t offset = PAGE + PAGE / 2; offset < file.size; offset += 3 * PAGE) {
        file.data[offset] ^= 0x55;
        uint64_t n_intact = open_damaged(&rig, &file);
        put_file(FILE_NAME, file.data, file.size);
        seems_to_have_room = !seems_to_have_room;
        writes_left = 0;
        rig_open(&rig);
        rig_close(&rig);
        writes_left = -1;
        rig_open(&rig);
        assert_int_equal(rig_check_all(&rig), n_intact);
        rig_close(&rig);
        file.data[offset] ^= 0x55;
    }
    seems_to_have_room = false;
}

/* As the daemon does: without a flush, but no faster than its passes. */
static void record_unflushed(Rig *rig, int n_seconds) {
    Error error;
    for (int i = 0; i < n_seconds; i++) {
        AUTO_EPOCH Epoch *epoch = rig_next_epoch(rig, NS_PER_SECOND);
        require_ok(store_append(rig->store, epoch, &error), error);
        while (rig->time_ns / NS_PER_SECOND % 10 < 2 && rig_status_number(rig, "unwritten_bytes") > 0)
            usleep(200);
    }
}

static const char *const files_in_use[] = {FILE_NAME, FILE_NAME "-wal", JOURNAL_NAME};

typedef struct Crash {
    Buffer files[N_ELEMENTS(files_in_use)];
} Crash;

static void crash_clear(Crash *crash) {
    for (size_t i = 0; i < N_ELEMENTS(files_in_use); i++)
        buffer_clear(&crash->files[i]);
}

static void crash_now(const Rig *rig, Crash *crash) {
    while (store_time_writing_ns(rig->store) > 0)
        usleep(200);
    for (size_t i = 0; i < N_ELEMENTS(files_in_use); i++)
        load_file(files_in_use[i], &crash->files[i]);
}

static void start_after(Rig *rig, const Crash *crash) {
    rig_close(rig);
    for (size_t i = 0; i < N_ELEMENTS(files_in_use); i++)
        put_file(files_in_use[i], crash->files[i].data, crash->files[i].size);
    rig_open(rig);
}

static int count_sum(Epoch **epoch, void *n, Error *error) {
    (void)epoch, (void)error;
    ++*(unsigned *)n;
    return 0;
}

static unsigned count_finest(const Rig *rig, uint64_t first, uint64_t last) {
    unsigned n = 0;
    require(rig->history->read(rig->history, &(ReadRequest){first, last, .step_ns = STEP_FINEST}, count_sum, &n,
                               NULL) >= 0);
    return n;
}

static void fire_incident(Rig *rig, int64_t lead_up_ns) {
    Error error;
    IncidentRecord firing = {1, 0, {rig->time_ns - lead_up_ns, rig->time_ns}, "{}", .goes_on = true};
    require_ok(store_save_incident(rig->store, &firing, &error), error);
}

TEST(a_crash_costs_under_ten_epochs_and_the_resolution_of_all_but_incidents) {
    AUTO_RIG Rig rig = {0};
    CLEANUP(crash_clear) Crash crash = {0};
    /* A small journal, so that it passes into the database and is written over several times. */
    rig_start(&rig, "disk_limit = 8M");
    record_unflushed(&rig, 300);
    fire_incident(&rig, 20 * NS_PER_SECOND);
    record_unflushed(&rig, 109);
    assert_int_equal(count_finest(&rig, 1, 409), 409);

    crash_now(&rig, &crash);
    start_after(&rig, &crash);
    assert_in_range(rig_check_all(&rig), 401, 409);
    assert_int_equal(count_finest(&rig, 1, 240), 24);
    assert_int_equal(count_finest(&rig, 281, 400), 120);
    assert_false(rig_status_mentions(&rig, "damaged "));
}

TEST(the_epochs_before_an_incident_survive_in_the_journal) {
    AUTO_RIG Rig rig = {0};
    CLEANUP(crash_clear) Crash crash = {0};
    rig_start(&rig, "");
    record_unflushed(&rig, 25);
    fire_incident(&rig, 24 * NS_PER_SECOND);
    record_unflushed(&rig, 5);
    crash_now(&rig, &crash);
    start_after(&rig, &crash);
    assert_int_equal(count_finest(&rig, 1, 30), 30);
}

TEST(epochs_that_stay_in_memory_make_no_room_on_a_full_disk) {
    AUTO_RIG Rig rig = {.n_cgroups = 1000};
    rig_start(&rig, "disk_limit = 4M");
    while (rig.n_given < 20000 && rig_status_number(&rig, "shed_bytes") == 0)
        record_unflushed(&rig, 100);
    assert_true(rig_status_number(&rig, "shed_bytes") > 0);
    assert_int_equal(count_finest(&rig, rig.n_given - 799, rig.n_given), 800);
}

TEST(a_damaged_block_of_the_journal_costs_only_its_own_records) {
    AUTO_RIG Rig rig = {0};
    CLEANUP(crash_clear) Crash crash = {0};
    rig_start(&rig, "");
    record_unflushed(&rig, 40);
    crash_now(&rig, &crash);
    start_after(&rig, &crash);
    assert_int_equal(rig_check_all(&rig), 40);

    /* Each append has a block, and they alternate between the first epoch of a sum and that sum. */
    char *journal = crash.files[N_ELEMENTS(files_in_use) - 1].data;
    static const unsigned n_left[] = {40, 31, 40, 31, 40, 31, 40, 31};
    for (size_t append = 0; append < N_ELEMENTS(n_left); append++) {
        journal[append * 4096 + 40] ^= 1;
        start_after(&rig, &crash);
        assert_int_equal(rig_check_all(&rig), n_left[append]);
        /* The last may just be one that the crash cut short. */
        assert_int_equal(rig_status_mentions(&rig, "damaged "), append < 7);
        journal[append * 4096 + 40] ^= 1;
    }
    rig_close(&rig);
    assert_int_equal(access(JOURNAL_NAME, F_OK), -1);
}

TEST(each_write_can_fail_and_nothing_is_lost) {
    fail_only_once = true;
    long n_writes = 0;
    for (bool failed = true; failed; n_writes++) {
        AUTO_RIG Rig rig = {0};
        writes_left = n_writes;
        rig_start(&rig, "keep_epochs = 1s");
        rig_record(&rig, 25 * NS_PER_SECOND, NS_PER_SECOND);
        rig_close(&rig);
        failed = writes_left < 0;
        writes_left = -1;
        rig_open(&rig);
        assert_int_equal(rig_check_all(&rig), 25);
    }
    fail_only_once = false;
    assert_true(n_writes > 20);
}

TEST(a_read_that_fails_is_not_damage) {
    AUTO_RIG Rig rig = {0};
    AUTO_BUFFER Buffer file = {0};
    make_history(&rig, &file);
    long n_reads = 0;
    for (bool failed = true; failed; n_reads++) {
        put_file(FILE_NAME, file.data, file.size);
        reads_left = n_reads;
        rig_open(&rig);
        failed = atomic_exchange(&reads_left, -1) < 0;
        assert_false(rig_status_mentions(&rig, "was damaged"));
        rig_close(&rig);
    }
    assert_true(n_reads > 20);
    rig_open(&rig);
    assert_int_equal(rig_check_all(&rig), 120);
}

TEST(a_read_that_fails_during_a_salvage_costs_nothing) {
    AUTO_RIG Rig rig = {0};
    AUTO_BUFFER Buffer file = {0};
    make_history(&rig, &file);
    memset(file.data, 0, PAGE);
    bool failed = true;
    for (long n_reads = 0; failed; n_reads += 5) {
        unlink(KEPT_NAME);
        put_file(FILE_NAME, file.data, file.size);
        reads_left = n_reads;
        rig_open(&rig);
        failed = atomic_exchange(&reads_left, -1) < 0;
        rig_close(&rig);
        rig_open(&rig);
        assert_int_equal(rig_check_all(&rig), 120);
        rig_close(&rig);
    }
}

TEST(a_disk_that_hangs_holds_up_neither_epochs_nor_recent_queries) {
    Error error;
    AUTO_RIG Rig rig = {.n_cgroups = 400};
    rig_start(&rig, "memory_limit = 4M");
    writes_hang = true;
    /* Epochs that were summed before the first write cost only resolution when they go, and may be any number. */
    while (rig.n_given < 1000 || (rig.n_given < 5000 && rig_status_number(&rig, "dropped_epochs") == 0)) {
        AUTO_EPOCH Epoch *epoch = rig_next_epoch(&rig, NS_PER_SECOND);
        require_ok(store_append(rig.store, epoch, &error), error);
        assert_in_range(rig_status_number(&rig, "memory_bytes"), 0, 4 << 20);
    }
    assert_int_equal(rig_read(&rig, (ReadRequest){.span = {rig.time_ns - NS_PER_MINUTE, rig.time_ns}}).n_epochs, 60);
    assert_true(rig_status_number(&rig, "dropped_epochs") > 0);
    writes_hang = false;
}

/* What a process that is about to be killed tells its parent. */
typedef struct Progress {
    atomic_size_t n_given;
    atomic_size_t n_flushed;
    EpochHeader given[];
} Progress;

#define PROGRESS_CAPACITY 200000

static void feed_until_killed(Rig *rig, Progress *progress) {
    rig_open(rig);
    while (rig->n_given < PROGRESS_CAPACITY) {
        AUTO_EPOCH Epoch *epoch = rig_next_epoch(rig, NS_PER_SECOND);
        progress->given[rig->n_given - 1] = epoch->header;
        progress->n_given = rig->n_given;
        if (store_append(rig->store, epoch, NULL) < 0)
            break;
        if (rig->n_given % 7 == 0) {
            store_flush(rig->store);
            progress->n_flushed = rig->n_given;
        }
    }
    _exit(1);
}

TEST(a_hundred_kills_in_mid_write_lose_nothing_that_was_written) {
    size_t size = sizeof(Progress) + PROGRESS_CAPACITY * sizeof(EpochHeader);
    Progress *progress = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(progress != MAP_FAILED);
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "keep_epochs = 20s\nkeep_10s = 2m\nkeep_1m = 20m");
    rig_close(&rig);
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        size_t n_before = rig.n_given;
        progress->n_given = n_before;
        progress->n_flushed = n_before;
        pid_t child = fork();
        require(child >= 0);
        if (child == 0)
            feed_until_killed(&rig, progress);
        int status = 0;
        /* Every fifth is killed while it starts. */
        while (round % 5 && progress->n_flushed == n_before && waitpid(child, &status, WNOHANG) == 0)
            usleep(200);
        usleep((useconds_t)seeded_below(&seed, 5000));
        require(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status));

        rig_open(&rig);
        uint64_t newest = store_newest_epoch_number(rig.store);
        rig.given = reallocarray(rig.given, rig.capacity = progress->n_given + 1, sizeof *rig.given);
        require(rig.given);
        for (; rig.n_given < progress->n_given && progress->given[rig.n_given].last <= newest; rig.n_given++)
            rig.given[rig.n_given] = progress->given[rig.n_given];
        assert_true(rig.n_given >= progress->n_flushed);
        assert_int_equal(rig_check_all(&rig), rig.n_given);
        assert_true(progress->n_given == n_before ||
                    store_next_epoch_number(rig.store) > progress->given[progress->n_given - 1].last);
        assert_false(rig_status_mentions(&rig, "was damaged"));
        rig_record(&rig, NS_PER_SECOND, NS_PER_SECOND);
        rig_close(&rig);
    }
    munmap(progress, size);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_zeroed_page_costs_only_what_was_on_it),
        cmocka_unit_test(a_flipped_byte_never_gives_a_wrong_number),
        cmocka_unit_test(a_record_under_a_wrong_key_is_reported),
        cmocka_unit_test(a_page_that_overstates_its_free_space_is_not_written_over),
        cmocka_unit_test(a_link_that_is_damaged_while_running_is_not_taken_for_a_full_disk),
        cmocka_unit_test(a_truncated_file_is_kept_and_what_is_left_is_served),
        cmocka_unit_test(damage_while_running_is_found_by_a_query_and_mended),
        cmocka_unit_test(no_write_passes_the_budget_and_a_damaged_file_goes_before_history),
        cmocka_unit_test(a_damaged_file_that_fills_the_budget_is_replaced_within_it),
        cmocka_unit_test(a_newer_format_is_left_intact_and_named_while_recording_goes_on),
        cmocka_unit_test(the_format_in_the_header_is_raised_before_anything_is_added),
        cmocka_unit_test(on_a_full_disk_old_data_survives_and_writing_resumes),
        cmocka_unit_test(damage_on_a_full_disk_costs_no_more_than_on_an_empty_one),
        cmocka_unit_test(a_crash_costs_under_ten_epochs_and_the_resolution_of_all_but_incidents),
        cmocka_unit_test(the_epochs_before_an_incident_survive_in_the_journal),
        cmocka_unit_test(epochs_that_stay_in_memory_make_no_room_on_a_full_disk),
        cmocka_unit_test(a_damaged_block_of_the_journal_costs_only_its_own_records),
        cmocka_unit_test(each_write_can_fail_and_nothing_is_lost),
        cmocka_unit_test(a_read_that_fails_is_not_damage),
        cmocka_unit_test(a_read_that_fails_during_a_salvage_costs_nothing),
        cmocka_unit_test(a_disk_that_hangs_holds_up_neither_epochs_nor_recent_queries),
        cmocka_unit_test(a_hundred_kills_in_mid_write_lose_nothing_that_was_written),
    };
    return cmocka_run_group_tests(tests, install_faulty_pwrite, NULL);
}
