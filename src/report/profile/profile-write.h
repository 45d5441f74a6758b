/* Profiles in the layouts of `perf report --stdio` and `perf diff`, and as JSON and CSV. */
#pragma once

#include "output/output.h"
#include "report/profile/profile-diff.h"
#include "window/window.h"

typedef struct ProfileView {
    const Profile *profile;
    const Window *windows;   /* one for each side */
    const ProfileDiff *diff; /* NULL for a report */
    /* These are for text only. */
    bool show_samples;
    bool show_periods;
    bool show_formula;
    const char *separator; /* or NULL */
} ProfileView;

void profile_write_text(Output *out, const ProfileView *view);
void profile_write_data(Output *out, const ProfileView *view);
