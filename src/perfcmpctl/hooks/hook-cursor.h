/* The file that tells how far each hook has got, so that a follower goes on where the last one stopped. */
#pragma once

#include "perfcmpctl/hooks/hook-queue.h"

/* In $STATE_DIRECTORY, or else one for each daemon and folder in the user's state directory, which it makes. */
MUST_CHECK int cursor_default_path(const char *daemon, const char *hook_folder, char **ret, Error *error);

/* Keeps other followers off the cursor for as long as the descriptor is open. */
MUST_CHECK int cursor_lock(const char *path, int *ret_fd, Error *error);

/* Sets the queue's position and its hooks' progress. Returns -ENOENT if there is no file, -EBADMSG if it is damaged. */
MUST_CHECK int cursor_load(const char *path, HookQueue *queue, Error *error);

/* Replaces the file as a whole. */
MUST_CHECK int cursor_save(const char *path, const HookQueue *queue, Error *error);
