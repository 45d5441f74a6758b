/*
 * Where readers are. One that has had the first epochs of a sum can use only the other epochs, not the sum, so those
 * must not age out before it gets to them.
 */
#pragma once

#include "model/epoch.h"

#define CURSOR_LIMIT 16

/* A reader has had the epochs up to `done`, and is being given those up to `planned`. */
typedef struct Cursor {
    uint64_t done;
    uint64_t planned;
    int64_t expires_ns;
} Cursor;

/* A zeroed Cursors has none. */
typedef struct Cursors {
    Cursor items[CURSOR_LIMIT];
} Cursors;

/*
 * Moves a cursor. With NULL, it takes the one that the page before left at `done`, or else the oldest. It lasts long
 * enough for a client to ask for its next page.
 */
Cursor *cursor_set(Cursors *cursors, Cursor *cursor, uint64_t done, uint64_t planned);

bool cursors_divide(const Cursors *cursors, const EpochHeader *sum);
