/*
 * Where readers are. One that has had the first epochs of a sum can use only the other epochs, not the sum, so those
 * must not age out before it gets to them.
 */
#pragma once

#include "model/epoch.h"

#define BOOKMARK_LIMIT 16

/* A reader has had the epochs up to `done`, and is being given those up to `planned`. */
typedef struct Bookmark {
    uint64_t done;
    uint64_t planned;
    int64_t expires_ns;
} Bookmark;

/* A zeroed Bookmarks has none. */
typedef struct Bookmarks {
    Bookmark items[BOOKMARK_LIMIT];
} Bookmarks;

/* Moves a bookmark, or with NULL takes the oldest. It lasts long enough for a client to ask for its next page. */
Bookmark *bookmark_set(Bookmarks *bookmarks, Bookmark *bookmark, uint64_t done, uint64_t planned);

bool bookmarks_divide(const Bookmarks *bookmarks, const EpochHeader *sum);
