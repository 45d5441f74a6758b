/* `diff` is made of parts, each of which compares the same two windows in its own terms. */
#pragma once

#include "perfcmpctl/command.h"
#include "render/comparison-csv.h"

typedef struct DiffInput {
    Invocation *invocation;
    const Window *baseline;
    const Window *current;
} DiffInput;

/* Any of the functions may be NULL. A part with nothing measured prints nothing, or one line that says why. */
typedef struct DiffPart {
    SectionMask sections;
    int (*print)(const DiffInput *input, FILE *out, Error *error);
    /* Adds members of its own to the top-level object. */
    int (*add_json)(const DiffInput *input, JsonWriter *json, Error *error);
    /* Writes rows with comparison_csv_row(). */
    int (*print_csv)(const DiffInput *input, FILE *out, Error *error);
} DiffPart;
