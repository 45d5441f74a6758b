/* A named moment in history. */
#pragma once

#include <stdint.h>

/* These numbers are stored, and a new one takes a new HISTORY_FORMAT. */
typedef enum MarkKind {
    MARK_USER,
    MARK_BOOT,
    MARK_RESTART,
    MARK_HOTPLUG,
    MARK_LIMIT,
    MARK_START, /* no earlier run is known, so it is neither a boot nor a restart */
    N_MARK_KINDS,
} MarkKind;

/* `user`, `boot`, `restart`, `hotplug`, `limit` or `start`. */
const char *mark_kind_name(MarkKind kind);

/* A recording that begins with the first of these marks is of a job, unless the second is there too. */
#define JOB_MARK "record"
#define NO_JOB_MARK "record-window"

#define MARK_NAME_LIMIT 255

typedef struct Mark {
    int64_t time_ns; /* history time */
    MarkKind kind;
    char *name; /* printable */
} Mark;
