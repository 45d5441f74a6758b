/* Giving up root and every capability, for good. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The kernel's own number for nobody, which need not be in any passwd file. */
#define NOBODY 65534

typedef struct Identity {
    uid_t uid;
    gid_t gid;
} Identity;

/* For root, the user `perfcmp`, or NOBODY where that does not exist; for anyone else, themselves. */
MUST_CHECK int privileges_find_identity(Identity *ret, Error *error);

/* Call it while the process has one thread. */
MUST_CHECK int privileges_drop(const Identity *identity, Error *error);
