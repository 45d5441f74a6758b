/* The text of /proc/schedstat, versions 15 to 17. Messages begin with the line. */
#pragma once

#include "model/sched-snapshot.h"

/* True if any line is a `version` or `timestamp` line. */
bool schedstat_text_recognises(const char *text, size_t size);

/* Replaces the snapshot with what the kernel has just printed. */
MUST_CHECK int schedstat_text_parse(const char *text, size_t size, SchedSnapshot *snapshot, Error *error);

/*
 * Adds up any number of dumps in a row, as sched_series_finish() does. Lines that belong to no dump, such as prompts
 * and vendors' additions, are skipped. A dump that was cut short is refused.
 */
MUST_CHECK int schedstat_text_read(const char *text, size_t size, Epoch **ret, Error *error);
