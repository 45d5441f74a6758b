/*
 * The state directory. Its lock is shared with the opener, so a successor starts only after everything was undone.
 * History lives in a folder of its own inside, which belongs to the daemon's user.
 */
#pragma once

#include "collect/opener.h"
#include "collect/privileges.h"

#define DEFAULT_STATE_DIR "/var/lib/perfcmp"

typedef struct StateDir {
    const char *path;
    Identity identity;
    Opener *opener;
    int fd; /* holds the lock; -1 without a directory */
    int history_fd;
    char *history_path;
} StateDir;

extern const OpenerService state_dir_service;

/* Before the opener starts. Returns -EBUSY if another daemon has it. */
MUST_CHECK int state_dir_open(StateDir *state, const char *path, const Identity *identity, Error *error);

/* After privileges are dropped: makes the history folder the working directory. */
MUST_CHECK int state_dir_enter(StateDir *state, Opener *opener, Error *error);

/* Does both again, with the opener's help, for a StateDir whose folders were removed or moved. */
MUST_CHECK int state_dir_reenter(void *context, Error *error);

void state_dir_close(StateDir *state);
