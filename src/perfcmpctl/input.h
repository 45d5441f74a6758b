/* The kinds of file that can stand in for the daemon. Each is told by its content, never by its name. */
#pragma once

#include "store/history.h"

/* A whole file, mapped if it is a regular one. It is not NUL-terminated. */
typedef struct Input {
    const char *name; /* for messages */
    const char *data;
    size_t size;
    bool mapped;
} Input;

/* `-` is standard input. */
MUST_CHECK int input_open(const char *path, Input *ret, Error *error);
void input_close(Input *input);

typedef struct InputKind {
    /* Kinds are asked in turn: recording, perf sched stats, other perf.data, schedstat text, perf stat output. */
    bool (*recognises)(const Input *input);
    /* The input stays open until the history is freed. The frame puts the file's name before a message. */
    int (*open)(const Input *input, History **ret, Error *error);
} InputKind;

/* Reads an input of any kind, which must outlive the history. */
MUST_CHECK int input_history(const Input *input, History **ret, Error *error);
