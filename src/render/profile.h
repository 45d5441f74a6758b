/* Profiles in the layouts of `perf report --stdio` and `perf diff`, and as JSON and CSV. */
#pragma once

#include "base/json.h"
#include "query/profile-diff.h"
#include "query/window.h"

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

void profile_print_text(const ProfileView *view, FILE *out);
void profile_print_csv(const ProfileView *view, FILE *out);
void profile_add_json(const ProfileView *view, JsonWriter *json);
