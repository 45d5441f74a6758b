/* Lets SQLite read a database that lies in memory. Its own sqlite3_deserialize() is left out of builds before 3.36. */
#pragma once

#include <stddef.h>

/* Returns the name of a VFS whose next file, if this thread opens it, is these bytes. They outlive that file. */
const char *bytes_vfs(const void *bytes, size_t size);
