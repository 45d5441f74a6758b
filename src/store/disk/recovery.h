/*
 * Puts a new history file, in the working directory, in the place of one that is damaged or was removed.
 *
 * A damaged file is renamed, and its intact records are copied. A lost page so costs only what was on it, and the
 * epochs that used a dictionary there. A file of over two fifths of the budget, or over the free space, cannot be kept
 * beside its copy: it is copied from its end, and cut off as the copy grows.
 */
#pragma once

#include "store/disk/database.h"
#include "store/disk/history-file.h"

#define RECOVERY_FILE "history.rescue"
#define DAMAGED_FILE_PREFIX "history.damaged-"

/* Whether the file and a copy of it fit so many bytes together, and the file system. */
bool recovery_can_keep(const char *file, uint64_t budget);

/* Whether the file system has the least space that a recovery takes. Running out would lose intact records. */
bool recovery_fits_disk(const char *file, uint64_t budget);

/*
 * The file must be closed. It is kept under the name in *ret_kept. If there is no room for that, it is cut off bit by
 * bit as it is copied, and the name is empty. After an error the file is still in its place.
 */
MUST_CHECK int recover_damaged(const char *file, uint64_t budget, Word *ret_kept);

/*
 * Copies a database that has lost its file to that name, and closes it; after an error it is still open. `log` is the
 * status of its own log. Another file of that name is kept under the name in *ret_kept, which is otherwise empty.
 * Returns 1, or 0 if there was no space for a copy, so that there is no file now.
 */
MUST_CHECK int recover_removed(const char *file, const struct stat *log, Database **database, Word *ret_kept,
                               Error *error);

/* A recovery that a crash cut short goes on where it was. These are for one that finished, or was not needed. */
void recovery_adopt_finished(const char *file);
void recovery_discard(void);
