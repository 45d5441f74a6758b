/* What a history keeps besides epochs, all in one stored form: marks, incident records and its own state. */
#pragma once

#include "base/buffer.h"
#include "store/catalog.h"

#define NOTE_TEXT_LIMIT ((size_t)256 * 1024)

/* The meaning of a note's numbers, by partition. */
enum {
    NOTE_MARK_KIND = 0,
    NOTE_INCIDENT_ID = 0,
    NOTE_INCIDENT_GOES_ON,
    NOTE_STATE_STOPPED_CLEANLY = 0,
    NOTE_STATE_CLOCK_OFFSET,
    NOTE_STATE_NEXT_INCIDENT_ID,
    N_NOTE_NUMBERS,
};

typedef struct Note {
    uint64_t key;
    Span span;
    uint64_t numbers[N_NOTE_NUMBERS];
    const char *text; /* a mark's name, an incident's JSON, or the boot id */
} Note;

/* Returns 0 or -ENOMEM. */
MUST_CHECK int note_pack(const Note *note, Buffer *packed);

/* The text points into the bytes. False if they are not a valid note. */
MUST_CHECK bool note_unpack(const void *packed, size_t size, Note *ret);

/* The note of an item in a partition of notes. */
Note note_of(const Item *item);

/* Adds it after all others of its partition, raising its key as far as that takes. Returns 0 or a negative errno. */
MUST_CHECK int note_append(Catalog *catalog, Note note);
