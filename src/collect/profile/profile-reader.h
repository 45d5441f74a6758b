/*
 * A reader is a disposable child of the opener that fetches one process's mappings, or one file's symbols and rules. It
 * opens what it needs, gives up its privileges, limits its memory and time, and only then reads. Whatever a file or
 * file system does to it, the opener and the main process never wait for it.
 *
 * The main process searches the tables as they are sent, and trusts none of them.
 *
 * It sends a ReaderGreeting, waits for one byte, and sends an int64_t (a size, or a negative errno) and so many bytes.
 */
#pragma once

#include "collect/opener.h"
#include "decode/symbols/code-tables.h"

#define READER_MEMORY_LIMIT ((size_t)512 << 20)
#define READER_SECONDS_LIMIT 60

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

/* Changes whenever the file's content may have. Containers of one image have the same stamps. */
typedef struct FileStamp {
    uint64_t inode;
    uint64_t size;
    int64_t changed_ns;
} FileStamp;

typedef struct ReaderGreeting {
    int64_t result;
    FileStamp stamp;
} ReaderGreeting;

/* Yields a stream socket to the reader. Closing it dismisses the reader. */
extern const OpenerService profile_reader_service;
