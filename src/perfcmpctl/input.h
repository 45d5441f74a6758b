/* The bytes of a file that is read instead of asking the daemon. */
#pragma once

#include "base/error.h"
#include "decode/perfdata/perf-cursor.h"

/* A whole file, mapped if it is a regular one. It is not NUL-terminated. */
typedef struct Input {
    const char *name; /* for messages */
    const char *data;
    size_t size;
    bool mapped;
    /* Of a folder that perf record made, the above is its file `data`, and these are its data.N, mapped. */
    PerfCursor *parts;
    size_t n_parts;
} Input;

/* `-` is standard input. */
MUST_CHECK int input_open(const char *path, Input *ret, Error *error);
void input_close(Input *input);
