/* Profiles in the layouts of `perf report --stdio` and `perf diff`, and as JSON and CSV. */
#pragma once

#include "output/output.h"
#include "report/profile/profile-diff.h"
#include "report/profile/runtime-hints.h"
#include "window/window.h"

typedef struct ProfileView {
    const Profile *profile;
    const Window *windows;   /* one for each side */
    const ProfileDiff *diff; /* NULL for a report */
    RuntimeHints hints;
    /* These are for text only. */
    bool show_samples;
    bool show_periods;
    bool show_formula;
    const char *separator; /* or NULL */
} ProfileView;

void profile_write_text(Output *out, const ProfileView *view);
void profile_write_data(Output *out, const ProfileView *view);

/* The call graph beneath a row of stacks, as `perf report --children` has it. Returns 0 or -ENOMEM. */
MUST_CHECK int call_graph_write(const Profile *profile, const ProfileTable *table, const CallPaths *paths,
                                const ProfileRow *row, FILE *file);

/* These are of one or two sides' stacks, and return 0 or -ENOMEM. */
MUST_CHECK int folded_write(const ProfileView *view, CallPaths *paths, FILE *file);
MUST_CHECK int pprof_write(const ProfileView *view, CallPaths *paths, FILE *file);
