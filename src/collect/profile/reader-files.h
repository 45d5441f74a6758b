/*
 * What a reader opens while it still has privileges. A program is opened through /proc/PID/map_files, or beneath the
 * root of the process or its parent, and only if it is a regular file with the mapped inode. A perf map must be the
 * process's own user's or root's, and no older than the process.
 */
#pragma once

#include "decode/symbols/code-tables.h"

typedef enum ReaderJobKind {
    READ_MAPS, /* the executable lines of /proc/PID/maps */
    /* The others give CodeTables. */
    READ_ELF,
    READ_VDSO,
    READ_PERF_MAP,
    READ_KERNEL,
} ReaderJobKind;

typedef struct ReaderRequest {
    uint32_t kind;
    uint32_t tid;
    CodeRequest wanted;
    MapPosition known; /* of a perf map */
    /* The rest is for READ_ELF. The parent's root serves where the task is gone. */
    uint32_t parent_pid;
    uint64_t start;
    uint64_t end;
    FileIdentity identity;
    char path[PATH_MAX];
} ReaderRequest;

/* Either may be a negative errno. */
typedef struct Opened {
    int fd;
    int root_fd;
} Opened;

Opened reader_open(const ReaderRequest *request);
