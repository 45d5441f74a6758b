/* Puts a recording in place whole or not at all, mode 0600. A file that was there becomes FILE.old. */
#pragma once

#include "perfcmpctl/command.h"
#include "store/recording.h"

#define SAVE_OUTPUT_OPTION \
    { "output", 'o', "FILE", "the recording to write; an existing one becomes FILE.old" }

/* Gives the value of --output, after finding out what would stop a file from being written there. */
MUST_CHECK int save_file_path(Invocation *invocation, const char **ret, Error *error);

/* Chooses the incidents itself, and says on standard error what it saved. */
MUST_CHECK int save_file(const char *path, History *history, const ReadRequest *request, RecordingOptions options,
                         Error *error);
