/* Notices that a history's folder or files are no longer where the next start would look, and puts the file back. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/quantity.h"
#include "store/database.h"

typedef struct Place {
    char folder[PATH_MAX];
    struct stat file;
    struct stat log;
} Place;

/* These remember the working directory, and a file in it that is open. */
void place_note_folder(Place *place);
void place_note_file(Place *place, const char *file);

bool place_lost_folder(const Place *place);
bool place_lost_file(const Place *place, const char *file);
bool place_lost_log(const Place *place, const char *file);

typedef struct Restoration {
    bool is_whole;  /* false if there was no room for a copy, so that there is no file now */
    Word set_aside; /* the new name of what had taken the file's place, or empty */
} Restoration;

/* Copies a database that has lost its file to that name, and closes it. After an error it is still open. */
MUST_CHECK int place_restore(const Place *place, const char *file, Database **database, Restoration *ret, Error *error);
