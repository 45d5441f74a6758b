/* From the window options that people type to sums of epochs. */
#pragma once

#include "base/quantity.h"
#include "store/history.h"

/* As typed; NULL where not given. With none, a live history gives its last 60 s and a file all that it has. */
typedef struct WindowOptions {
    const char *last;
    const char *since;
    const char *until;
    const char *epochs;
    const char *around;
    const char *window;
    const char *incident; /* before reading, the caller must look it up and give its epochs instead */
    const char *versus;
} WindowOptions;

/* True if they choose a window; --vs alone does not. */
bool window_options_given(const WindowOptions *options);

/* What can be told without a history: fails with -EINVAL for a bad length or combination. */
MUST_CHECK int window_options_check(const WindowOptions *options, Error *error);

/* A zeroed Window is empty. */
typedef struct Window {
    Epoch *sum; /* its header has the real bounds */
    /* Where it came from, borrowed, for reading the same span in steps. */
    History *history;
    const char *origin; /* a file's name, or NULL for the daemon */
    /* How it differs from what was asked for, as a sentence; often empty. */
    char note[256];
} Window;

void window_clear(Window *window);

/*
 * These fail with -EINVAL for options that are malformed or do not go together, and -ENODATA for want of history. If
 * all that a live history lacks is the epoch being sampled, they wait a moment for it.
 */

MUST_CHECK int window_read(History *history, const WindowOptions *options, SectionMask sections, Window *ret,
                           Error *error);

/* A window and its baseline. With too little history, it shares out what there is and says so in the notes. */
MUST_CHECK int window_read_pair(History *history, const WindowOptions *options, SectionMask sections,
                                Window *ret_baseline, Window *ret_current, Error *error);

/* `--epochs FIRST..LAST` */
Word epochs_option(const EpochHeader *epochs);
