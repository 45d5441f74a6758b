/* From a time or a mark, as typed, to a moment of one history. */
#pragma once

#include "store/history.h"

/* With at least one stretch, and times of day. */
typedef struct MomentContext {
    const Outline *outline;
    int64_t wall_now_ns;
    /* If not 0, a bare time of day means its first occurrence after this wall time, as the end of a range does. */
    int64_t wall_after_ns;
} MomentContext;

/*
 * Gives a history time, which may lie in a gap or outside what was recorded. Fails with -EINVAL for text that is
 * malformed or ambiguous, and -ENODATA for what is neither a time nor the name of a mark.
 */
MUST_CHECK int moment_parse(const char *text, const MomentContext *context, int64_t *ret_ns, Error *error);

/* Fails with -EINVAL for a name that the window options would take for something else. */
MUST_CHECK int moment_check_mark_name(const char *name, Error *error);

/* `history runs from ... to ... (epochs A..B)`, for messages. */
typedef struct Availability {
    char text[200];
} Availability;

Availability availability_of(const Outline *outline);
