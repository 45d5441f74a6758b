/* Where SQLite meets the system: how it names, opens and reads a database's files. */
#pragma once

#include <stdbool.h>

/* The name to give sqlite3_open_v2(). A file that is open for reading only cannot take the lock that a log needs. */
const char *database_vfs(bool locks);

/* Why a read of SQLite's failed on this thread since the last call, or 0. */
int database_vfs_take_read_errno(void);

/* While this is on, a log that this thread opens is a copy in memory, and the real one is left as it is. */
void database_vfs_copy_logs(bool on);
