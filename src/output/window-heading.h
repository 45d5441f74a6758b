/* Says which window a result is about: its real bounds, its gaps and its note. */
#pragma once

#include "analysis/job.h"
#include "model/cgroup-set.h"
#include "output/output.h"

#define WINDOW_ORIGIN_SIZE 1024

/* The file, times, length, epochs and gap, as far as they are known; printable. */
typedef struct WindowBounds {
    char text[WINDOW_ORIGIN_SIZE + 256];
} WindowBounds;

WindowBounds window_bounds(const Window *window);

/* In JSON, an object under the key. In text, a line that begins with the label, and one more for a note. A page has the
 * host and the zone too. */
void output_window(Output *out, const char *key, const char *label, const Window *window);

/* What a comparison is of: `compares` and `elapsed_pct_change` in JSON, and a line in text. */
void output_basis(Output *out, const char *label, Basis basis, const Window *baseline, const Window *current);

/*
 * The options, each after a blank, with which another command reads from the same file, host or socket. NULL if it
 * cannot, as from standard input, and without memory, which sets `*failed`.
 */
char *source_words(const Output *out, const char *origin, bool *failed);

/* Prints the lead and such a command, for the window and these cgroups, if there is one. */
void output_command(Output *out, const char *lead, const char *command, const Window *window, CgroupSet cgroups);
