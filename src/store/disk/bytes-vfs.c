#include "store/disk/bytes-vfs.h"

#include <pthread.h>
#include <sqlite3.h>
#include <string.h>

#include "base/macro.h"
#include "store/disk/database-vfs.h"

#define NAME "perfcmp-bytes"

typedef struct BytesFile {
    sqlite3_file file;
    const char *bytes;
    size_t size;
} BytesFile;

static _Thread_local BytesFile next_file;

static int close_file(sqlite3_file *file) {
    (void)file;
    return SQLITE_OK;
}

static int read_file(sqlite3_file *file, void *ret, int size, sqlite3_int64 offset) {
    const BytesFile *from = (BytesFile *)file;
    size_t start = MIN((size_t)offset, from->size), n = MIN((size_t)size, from->size - start);
    memset(mempcpy(ret, from->bytes + start, n), 0, (size_t)size - n);
    return n < (size_t)size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int tell_size(sqlite3_file *file, sqlite3_int64 *ret) {
    *ret = (sqlite3_int64)((BytesFile *)file)->size;
    return SQLITE_OK;
}

static int control_file(sqlite3_file *file, int operation, void *argument) {
    (void)file, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

/* SQLite then neither locks it nor looks for a journal. */
static int tell_characteristics(sqlite3_file *file) {
    (void)file;
    return SQLITE_IOCAP_IMMUTABLE;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *ret, int flags, int *ret_flags) {
    (void)vfs, (void)path;
    static const sqlite3_io_methods methods = {1,
                                               close_file,
                                               read_file,
                                               .xFileSize = tell_size,
                                               .xFileControl = control_file,
                                               .xDeviceCharacteristics = tell_characteristics};
    bool is_database = flags & SQLITE_OPEN_MAIN_DB;
    *(BytesFile *)ret = (BytesFile){{is_database ? &methods : NULL}, next_file.bytes, next_file.size};
    if (ret_flags)
        *ret_flags = SQLITE_OPEN_READONLY;
    return is_database ? SQLITE_OK : SQLITE_CANTOPEN;
}

const char *bytes_vfs(const void *bytes, size_t size) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static sqlite3_vfs vfs;
    next_file = (BytesFile){.bytes = bytes, .size = size};
    pthread_mutex_lock(&lock);
    const sqlite3_vfs *usual = vfs.zName ? NULL : sqlite3_vfs_find(database_vfs(false));
    if (usual) {
        vfs = *usual;
        vfs.zName = NAME;
        vfs.szOsFile = sizeof(BytesFile);
        vfs.xOpen = open_file;
        sqlite3_vfs_register(&vfs, false);
    }
    pthread_mutex_unlock(&lock);
    return NAME;
}
