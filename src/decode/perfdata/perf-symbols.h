/*
 * Names the addresses of a perf.data file from the files on this machine and in perf's build-id cache. A file is used
 * only if it is the one that was recorded; otherwise a symbol is its offset, as in perf.
 */
#pragma once

#include "decode/perfdata/perf-tasks.h"
#include "decode/perfdata/profile-tally.h"

typedef struct PerfSymbols PerfSymbols;

/* Names go into the epoch. Without `opens_files` every symbol is an offset. NULL without memory. */
PerfSymbols *perf_symbols_new(const PerfFile *file, Epoch *epoch, bool opens_files);
PerfSymbols *perf_symbols_free(PerfSymbols *symbols);

/* Takes in the build id that a record of the file gives for a path. Returns 0 or -ENOMEM. */
MUST_CHECK int perf_symbols_note_build_id(PerfSymbols *symbols, const PerfRecord *record);

/* A RuleFinder, whose context is the PerfSymbols. */
MUST_CHECK int perf_symbols_find_rule(const Frame *frame, UnwindRule *ret, void *context);

/* Returns 0, -ENAMETOOLONG or -ENOMEM. */
MUST_CHECK int perf_symbols_name(PerfSymbols *symbols, const Frame *frame, bool with_line, Place *ret);
