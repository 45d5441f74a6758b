/*
 * What a reader opens while it still has privileges. A program is opened through /proc/PID/map_files, or beneath the
 * root of the process or its parent, and only if it is a regular file with the mapped inode. A perf map must be the
 * process's own user's or root's, and no older than the process.
 */
#pragma once

#include "collect/profile/profile-reader.h"

/* Either may be a negative errno. */
typedef struct Opened {
    int fd;
    int root_fd;
} Opened;

Opened reader_open(const ReaderRequest *request);
