/* Replaces a damaged history file, in the working directory, with one that has its intact records. */
#pragma once

#include "base/quantity.h"

#define RESCUE_FILE "history.rescue"
#define DAMAGED_FILE_PREFIX "history.damaged-"

/* With its log. */
uint64_t history_file_size(const char *file);

/* Whether it is known to be empty or missing. */
bool history_file_is_blank(const char *file);

/* Whether the file and a copy of it fit so many bytes together, and the file system. */
bool rescue_can_keep(const char *file, uint64_t room);

/* Whether the file system has the least space that a rescue takes. One that ran out of it would lose intact records. */
bool rescue_fits_disk(const char *file, uint64_t room);

/*
 * The file must be closed. It is kept under the name in *ret_kept. If there is no room for that, it is cut off bit by
 * bit as it is copied, and the name is empty. After an error the file is still in its place.
 */
MUST_CHECK int rescue_file(const char *file, uint64_t room, Word *ret_kept);

/* A rescue that a crash cut short goes on where it was. These two are for one that had finished, or was not needed. */
void rescue_adopt_finished(const char *file);
void rescue_discard(void);
