/* Whole files, within a limit. `dir_fd` may be AT_FDCWD. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/*
 * Replaces the buffer's content with the rest of the file, followed by a NUL, keeping its allocation. Short reads
 * are normal in /proc, so only a read of nothing ends it. Returns -EFBIG past `limit` bytes.
 */
MUST_CHECK int file_read_fd(int fd, size_t limit, Buffer *buffer);

/* The same by name, with a message that names the file. */
MUST_CHECK int file_read(int dir_fd, const char *path, size_t limit, Buffer *buffer, Error *error);

/* A short sysfs or proc value in one read, without its newline. */
MUST_CHECK int file_read_line(int dir_fd, const char *path, char *line, size_t size);
MUST_CHECK int file_read_u64(int dir_fd, const char *path, uint64_t *ret);

MUST_CHECK int file_write_all(int fd, const void *bytes, size_t size);

/* Gives a file new content in one step, so that no reader sees part of it. Does not wait for the disk. */
MUST_CHECK int file_replace(const char *path, const void *bytes, size_t size, mode_t mode, Error *error);

/* The same, but the content is on the disk before it takes the name, so that a power cut leaves the old or the new. */
MUST_CHECK int file_replace_synced(const char *path, const void *bytes, size_t size, mode_t mode, Error *error);
