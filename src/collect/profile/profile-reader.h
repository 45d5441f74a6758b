/*
 * The reader of one process's mappings, or of one file's symbols and rules. The main process searches the tables as
 * they are sent, and trusts none of them.
 */
#pragma once

#include "collect/opener.h"
#include "collect/profile/reader-files.h"

/* It takes a ReaderRequest; see collect/reader/reader-job.h. */
extern const OpenerService profile_reader_service;
