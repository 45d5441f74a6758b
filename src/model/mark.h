/* A named moment in history. */
#pragma once

#include <stdint.h>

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

/* On disk and on the wire, a first start is a restart named `start`. These convert to and from that. */
MarkKind mark_kind_encode(MarkKind kind);
MarkKind mark_kind_decode(MarkKind encoded, const char *name);

#define MARK_NAME_LIMIT 255

typedef struct Mark {
    int64_t time_ns; /* history time */
    MarkKind kind;
    char *name; /* inert */
} Mark;
