/* How much a history in the working directory may take: its budget, unless the file system has less. */
#pragma once

#include "store/disk-writer.h"

typedef struct Room {
    DiskShares shares;
    bool is_short; /* the file system, not the budget, sets the limit */
} Room;

/*
 * History stops growing while an eighth of what it could have is free, which its log needs. When others take that, it
 * shrinks to half of the file system and no further, or they could take it all, an eighth at a time.
 */
Room room_find(const char *file, uint64_t file_bytes, uint64_t budget);

/* Whether writing over a file's bytes is sure to need no free space. */
bool room_is_reused(void);
