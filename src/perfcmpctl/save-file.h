/* Puts a recording in place whole or not at all, mode 0600. A file that was there becomes FILE.old. */
#pragma once

#include "perfcmpctl/command.h"

#define SAVE_OUTPUT_OPTION \
    { "output", 'o', "FILE", "the recording to write; an existing one becomes FILE.old" }

/* Gives the value of --output, after finding out what would stop a file from being written there. */
MUST_CHECK int save_file_path(Invocation *invocation, const char **ret, Error *error);

/* Says on standard error what it saved. The request has its span even if it goes by epochs. */
MUST_CHECK int save_file(const char *path, History *history, const ReadRequest *request, bool is_job, Error *error);
