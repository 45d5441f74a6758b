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
#include "collect/profile/reader-files.h"

#define READER_MEMORY_LIMIT ((size_t)512 << 20)
#define READER_SECONDS_LIMIT 60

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
