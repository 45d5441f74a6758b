#include "store/disk/database.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"
#include "store/disk/bytes-vfs.h"
#include "store/disk/database-vfs.h"
#include "store/epoch-codec.h"

#define APPLICATION_ID 0x70636d70U /* "pcmp" */
/* Each page is a system call. */
#define RECORDING_PAGE_SIZE 8192U
#define SCHEMA "CREATE TABLE records (key INTEGER PRIMARY KEY, data BLOB)"

/* Offsets in SQLite's file header. */
enum {
    HEADER_WRITE_VERSION = 18,
    HEADER_USER_VERSION = 60,
    HEADER_APPLICATION_ID = 68,
    HEADER_SIZE = 100,
};

struct Database {
    sqlite3 *sqlite;
    DatabaseUse use;
    bool declares_older_format;
};

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize);
#define AUTO_STATEMENT CLEANUP(sqlite3_finalizep)

static uint32_t header_number(const uint8_t *header, size_t offset) {
    uint32_t number;
    memcpy(&number, header + offset, sizeof number);
    return be32toh(number);
}

uint32_t database_format(const void *bytes, size_t size) {
    static const char magic[] = "SQLite format 3";
    const uint8_t *header = bytes;
    if (size < HEADER_SIZE || memcmp(header, magic, sizeof magic) != 0 || header[HEADER_WRITE_VERSION] > 2 ||
        header_number(header, HEADER_APPLICATION_ID) != APPLICATION_ID)
        return 0;
    return header_number(header, HEADER_USER_VERSION);
}

uint32_t database_file_format(const char *path) {
    char header[HEADER_SIZE];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = fd < 0 ? 0 : read(fd, header, sizeof header);
    if (size <= 0)
        return 0;
    uint32_t format = database_format(header, (size_t)size);
    return format ? format : FORMAT_FOREIGN;
}

static int damaged(Error *error) {
    return error_set(error, EBADMSG, "the file is damaged or cut short");
}

/* A file system may give the codes that mean damage and a spent budget here. */
static int system_failure(int cause, const char *what, Error *error) {
    error_write(error, cause, "%s", what);
    return cause == EBADMSG ? -EIO : cause == EDQUOT ? -ENOSPC : error_code(cause);
}

/* The few kinds of damage that have no code of their own. */
static bool tells_of_damage(const char *message) {
    return text_after(message, "unsupported file format") || text_after(message, "no such rowid") ||
           text_after(message, "cannot open value of type");
}

static int check(const Database *database, int code, Error *error) {
    int cause = database_vfs_take_read_errno();
    if (cause)
        return system_failure(cause, "cannot read it", error);
    switch (code) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
        return 0;
    case SQLITE_NOMEM:
        return error_no_memory(error);
    case SQLITE_FULL:
        return error_set(error, ENOSPC, "the disk is full");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_TOOBIG: /* this and the next come from limits that no file of ours reaches */
    case SQLITE_INTERRUPT:
        return damaged(error);
    case SQLITE_ERROR:
        if (tells_of_damage(sqlite3_errmsg(database->sqlite)))
            return damaged(error);
        return error_set(error, EIO, "SQLite %s: %s", sqlite3_libversion(), sqlite3_errmsg(database->sqlite));
    default:
        if (sqlite3_extended_errcode(database->sqlite) == SQLITE_IOERR_NOMEM)
            return error_no_memory(error);
        if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && sqlite3_system_errno(database->sqlite))
            return system_failure(sqlite3_system_errno(database->sqlite), sqlite3_errstr(code), error);
        return error_set(error, EIO, "%s", sqlite3_errstr(code));
    }
}

PRINTF_LIKE(3, 4) static int execute(Database *database, Error *error, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return check(database, sqlite3_exec(database->sqlite, text, NULL, NULL, NULL), error);
}

static int prepare(Database *database, const char *text, sqlite3_stmt **ret, Error *error) {
    return check(database, sqlite3_prepare_v2(database->sqlite, text, -1, ret, NULL), error);
}

static int query_number(Database *database, const char *text, uint64_t *ret, Error *error) {
    AUTO_STATEMENT sqlite3_stmt *statement = NULL;
    int r = prepare(database, text, &statement, error);
    if (r >= 0)
        r = check(database, sqlite3_step(statement), error);
    *ret = r < 0 ? 0 : (uint64_t)sqlite3_column_int64(statement, 0);
    return r;
}

/* For a query that is true of every sound file. */
static int expect(Database *database, const char *text, Error *error) {
    uint64_t holds;
    int r = query_number(database, text, &holds, error);
    return r >= 0 && !holds ? damaged(error) : r;
}

static int connect(const char *path, const char *vfs, DatabaseUse use, Database **ret, Error *error) {
    Database *database = *ret = calloc(1, sizeof *database);
    if (!database)
        return error_no_memory(error);
    database->use = use;
    bool writes = use != DATABASE_READ_ONLY;
    int code = sqlite3_open_v2(path, &database->sqlite,
                               (writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_NOMUTEX, vfs);
    /* Opening reads nothing. It gives this code if SQLite lacked the memory to set itself up. */
    if (code != SQLITE_OK)
        return check(database, code == SQLITE_ERROR ? SQLITE_NOMEM : code, error);
    sqlite3_db_config(database->sqlite, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_limit(database->sqlite, SQLITE_LIMIT_SQL_LENGTH, 4096);
    sqlite3_limit(database->sqlite, SQLITE_LIMIT_LENGTH, (int)PACKED_EPOCH_LIMIT + 64);
    return 0;
}

/* With nothing but our table there, no view, trigger or computed column of a stranger's can run. */
static int check_schema(Database *database, Error *error) {
    return expect(database, "SELECT count(*) = 1 AND sql = '" SCHEMA "' FROM (SELECT sql FROM sqlite_schema LIMIT 2)",
                  error);
}

static int create_if_empty(Database *database, DatabaseUse use, Error *error) {
    uint64_t n_pages;
    int r = query_number(database, "PRAGMA page_count", &n_pages, error);
    if (r < 0 || n_pages > 0)
        return r;
    return execute(database, error,
                   "PRAGMA page_size = %u; BEGIN; PRAGMA application_id = %u; PRAGMA user_version = %u; " SCHEMA
                   "; COMMIT; %s",
                   use == DATABASE_RECORDING ? RECORDING_PAGE_SIZE : DATABASE_PAGE_SIZE, APPLICATION_ID, HISTORY_FORMAT,
                   use == DATABASE_HISTORY ? "PRAGMA auto_vacuum = INCREMENTAL; VACUUM" : "");
}

/* Creates the file first, for its mode. Closing any descriptor of a file drops SQLite's lock, so this comes before. */
static int connect_to_file(const char *path, DatabaseUse use, Database **ret, Error *error) {
    int fd = use == DATABASE_READ_ONLY ? -1 : open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    int r = fd < 0 && use != DATABASE_READ_ONLY ? system_failure(errno, "cannot open it", error) : 0;
    closep(&fd);
    return r < 0 ? r : connect(path, database_vfs(use != DATABASE_READ_ONLY), use, ret, error);
}

static bool has_log_in_memory(const Database *database) {
    return database->use == DATABASE_READ_ONLY || database->use == DATABASE_MEMORY_LOG;
}

int database_open(const char *path, DatabaseUse use, Database **ret, Error *error) {
    CLEANUP(database_closep) Database *database = NULL;
    uint32_t format = database_file_format(path);
    int r = connect_to_file(path, use, &database, error);
    if (r < 0)
        return r;

    database->declares_older_format = format > 0 && format < HISTORY_FORMAT;
    sqlite3_db_config(database->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log_in_memory(database), NULL);
    database_vfs_copy_logs(has_log_in_memory(database));
    r = execute(database, error,
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -192; PRAGMA temp_store = MEMORY;"
                "PRAGMA secure_delete = OFF; PRAGMA cell_size_check = ON; %s",
                use == DATABASE_RECORDING ? "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY"
                                          : "PRAGMA synchronous = FULL");
    if (r >= 0)
        r = create_if_empty(database, use, error);
    if (r >= 0)
        r = check_schema(database, error);
    if (r >= 0 && use == DATABASE_HISTORY)
        r = execute(database, error, "PRAGMA journal_mode = WAL");
    if (r >= 0 && use == DATABASE_MEMORY_LOG)
        r = execute(database, error, "PRAGMA wal_autocheckpoint = 0");
    database_vfs_copy_logs(false);
    if (r >= 0)
        *ret = TAKE_PTR(database);
    return r;
}

int database_copy(Database *database, const char *path, Error *error) {
    CLEANUP(database_closep) Database *copy = NULL;
    int r = connect_to_file(path, DATABASE_HISTORY, &copy, error);
    if (r >= 0)
        r = execute(copy, error, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -192");
    if (r < 0)
        return r;
    sqlite3_backup *backup = sqlite3_backup_init(copy->sqlite, "main", database->sqlite, "main");
    if (!backup)
        return check(copy, sqlite3_errcode(copy->sqlite), error);
    int code = sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    return check(copy, code, error);
}

int database_checkpoint(Database *database, Error *error) {
    int r = check(database, sqlite3_wal_checkpoint_v2(database->sqlite, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL),
                  error);
    /* The real log is now out of date, and closing removes it. */
    if (r >= 0 && database->use == DATABASE_MEMORY_LOG)
        sqlite3_db_config(database->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return r;
}

static int give_up(void *context) {
    (void)context;
    return 1;
}

int database_open_bytes(const void *bytes, size_t size, Database **ret, Error *error) {
    if (size > HEADER_WRITE_VERSION && ((const uint8_t *)bytes)[HEADER_WRITE_VERSION] == 2)
        return error_set(error, EINVAL, "this is a daemon's own history; make a recording with `perfcmpctl save`");

    CLEANUP(database_closep) Database *database = NULL;
    int r = connect("recording", bytes_vfs(bytes, size), DATABASE_READ_ONLY, &database, error);
    if (r < 0)
        return r;
    /* Reading our schema takes a few dozen steps; a hostile one could take for ever. */
    sqlite3_progress_handler(database->sqlite, 1000, give_up, NULL);
    r = execute(database, error, "PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY");
    if (r >= 0)
        r = check_schema(database, error);
    sqlite3_progress_handler(database->sqlite, 0, NULL, NULL);
    if (r >= 0)
        *ret = TAKE_PTR(database);
    return r;
}

Database *database_close(Database *database) {
    if (database)
        sqlite3_close(database->sqlite);
    free(database);
    return NULL;
}

int database_scan(Database *database, RecordVisitor visit, void *context, Error *error) {
    DatabaseSize size;
    AUTO_STATEMENT sqlite3_stmt *statement = NULL;
    int r = database_size(database, &size, error);
    if (r >= 0)
        r = prepare(database,
                    "SELECT key, CASE typeof(data) WHEN 'blob' THEN length(data) END FROM records ORDER BY key",
                    &statement, error);

    /* In a damaged tree, pages can be reached twice: keys then repeat, or records add up to more than the file. */
    uint64_t total_bytes = 0;
    for (int64_t previous_key = -1; r >= 0;) {
        int code = sqlite3_step(statement);
        if (code != SQLITE_ROW)
            return check(database, code, error);
        int64_t key = sqlite3_column_int64(statement, 0);
        size_t record_size = (size_t)sqlite3_column_int(statement, 1);
        total_bytes += record_size;
        if (key <= previous_key || record_size == 0 || total_bytes > size.file_bytes)
            r = damaged(error);
        else
            r = visit((uint64_t)key, record_size, context, error);
        previous_key = key;
    }
    return r;
}

int database_check(Database *database, Error *error) {
    return expect(database, "SELECT quick_check = 'ok' FROM pragma_quick_check", error);
}

int database_record_open(Database *database, uint64_t key, DatabaseRecord *ret, Error *error) {
    *ret = (DatabaseRecord){database};
    int code = sqlite3_blob_open(database->sqlite, "main", "records", "data", (int64_t)key, false, &ret->blob);
    ret->size = code == SQLITE_OK ? (size_t)sqlite3_blob_bytes(ret->blob) : 0;
    return check(database, code, error);
}

int database_record_read(const DatabaseRecord *record, size_t offset, size_t size, void *ret, Error *error) {
    return check(record->database, sqlite3_blob_read(record->blob, ret, (int)size, (int)offset), error);
}

void database_record_close(DatabaseRecord *record) {
    sqlite3_blob_close(TAKE_PTR(record->blob));
}

int database_get(Database *database, uint64_t key, size_t limit, Buffer *data, Error *error) {
    CLEANUP(database_record_close) DatabaseRecord record = {0};
    data->size = 0;
    int r = database_record_open(database, key, &record, error);
    size_t size = MIN(record.size, limit);
    if (r >= 0)
        r = buffer_reserve(data, size) < 0 ? error_no_memory(error)
                                           : database_record_read(&record, 0, size, data->data, error);
    data->size = r < 0 ? 0 : size;
    return r;
}

/*
 * An older perfcmp would take new records for damage. It leaves alone a file whose header has a newer format, but does
 * not look in the log, so the number must reach the file itself before the first such record is written.
 */
static int declare_format(Database *database, Error *error) {
    int r = execute(database, error, "PRAGMA user_version = %u", HISTORY_FORMAT);
    if (r >= 0 && !has_log_in_memory(database))
        r = check(database, sqlite3_wal_checkpoint(database->sqlite, NULL), error);
    database->declares_older_format = r < 0;
    return r;
}

static bool in_transaction(const Database *database) {
    return !sqlite3_get_autocommit(database->sqlite);
}

int database_put(Database *database, uint64_t key, const void *data, size_t size, Error *error) {
    AUTO_STATEMENT sqlite3_stmt *statement = NULL;
    int r = database->declares_older_format ? declare_format(database, error) : 0;
    if (r >= 0 && !in_transaction(database))
        r = execute(database, error, "BEGIN");
    if (r >= 0)
        r = prepare(database,
                    size ? "INSERT OR REPLACE INTO records VALUES (?, ?)" : "DELETE FROM records WHERE key = ?",
                    &statement, error);
    if (r < 0)
        return r;
    int code = sqlite3_bind_int64(statement, 1, (int64_t)key);
    if (code == SQLITE_OK && size)
        code = sqlite3_bind_blob64(statement, 2, data, size, SQLITE_STATIC);
    return check(database, code == SQLITE_OK ? sqlite3_step(statement) : code, error);
}

int database_commit(Database *database, int result, Error *error) {
    if (result >= 0 && in_transaction(database))
        result = execute(database, error, "COMMIT");
    if (result >= 0)
        return result;
    if (in_transaction(database))
        sqlite3_exec(database->sqlite, "ROLLBACK", NULL, NULL, NULL);
    /* On a full disk, the next commit may fit in the space that the log has already. */
    if (!has_log_in_memory(database))
        sqlite3_wal_checkpoint(database->sqlite, NULL);
    return result;
}

int database_size(Database *database, DatabaseSize *ret, Error *error) {
    uint64_t n_pages = 0;
    uint64_t n_free = 0;
    uint64_t page_size = 0;
    int r = query_number(database, "PRAGMA page_count", &n_pages, error);
    if (r >= 0)
        r = query_number(database, "PRAGMA page_size", &page_size, error);
    if (r >= 0)
        r = query_number(database, "PRAGMA freelist_count", &n_free, error);
    *ret = (DatabaseSize){n_pages * page_size, (n_pages - MIN(n_free, n_pages)) * page_size};
    return r;
}

int database_limit(Database *database, uint64_t file_bytes, uint64_t log_bytes, Error *error) {
    uint64_t n_pages = MIN(MAX(file_bytes / DATABASE_PAGE_SIZE, UINT64_C(1)), (uint64_t)INT32_MAX);
    return execute(database, error,
                   "PRAGMA max_page_count = %" PRIu64 "; PRAGMA wal_autocheckpoint = %" PRIu64
                   "; PRAGMA journal_size_limit = %" PRIu64,
                   n_pages, log_bytes / DATABASE_PAGE_SIZE + 1, log_bytes + log_bytes / 4);
}

int database_shrink(Database *database, uint64_t bytes, Error *error) {
    int r = execute(database, error, "PRAGMA incremental_vacuum(%" PRIu64 ")", bytes / DATABASE_PAGE_SIZE + 1);
    return r < 0 || has_log_in_memory(database) ? r : database_checkpoint(database, error);
}
