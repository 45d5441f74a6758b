/*
 * A reader is a disposable child of the opener, unless its task says otherwise. It opens what it needs, gives up its
 * privileges, limits its memory and time, and only then reads. Whatever a file or file system does to it, the opener
 * and the main process never wait for it.
 *
 * It sends a ReaderGreeting, waits for one byte, and sends an int64_t (a size, or a negative errno) and so many bytes.
 */
#pragma once

#include "base/buffer.h"
#include "collect/opener.h"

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

typedef struct ReaderTask {
    /* With privileges. Returns the descriptor that the greeting tells of, or a negative errno, as `more` may hold. */
    int (*open)(const void *request, OpenerFds *more);
    /* Without. */
    int (*read)(const void *request, int fd, const OpenerFds *more, Buffer *answer);
    /*
     * If not 0, a thread of the opener may stand in for the child, at a fraction of the cost, with a copy of so much of
     * the request. That is only for text which the kernel writes, and `read` leaves the descriptor open.
     */
    size_t threaded_request_size;
} ReaderTask;

/* For a service of the opener. Passes back a stream socket to the reader; closing that dismisses it. */
MUST_CHECK int reader_spawn(const ReaderTask *task, OpenerCall *call, Error *error);
