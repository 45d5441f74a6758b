/* Puts a recording in place whole or not at all, mode 0600. A file that was there becomes FILE.old. */
#pragma once

#include "perfcmpctl/command.h"
#include "store/recording.h"

#define SAVE_OUTPUT_OPTION \
    { "output", 'o', "FILE", "the recording to write; an existing one becomes FILE.old" }

typedef struct SaveTarget {
    const char *path;
    char old[PATH_MAX];
    char folder[PATH_MAX]; /* ends in a slash */
    uint64_t incident;     /* one to keep whoever its victims are, or 0 */
} SaveTarget;

/* Reads --output, and finds out what would stop a file from being written there. */
MUST_CHECK int save_target_find(Invocation *invocation, SaveTarget *ret, Error *error);

/* Chooses the incidents itself, and says on standard error what it saved. */
MUST_CHECK int save_file(const SaveTarget *target, History *history, const ReadRequest *request,
                         RecordingOptions options, Error *error);
