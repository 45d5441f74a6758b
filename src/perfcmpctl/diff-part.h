/* `diff` is made of parts, each of which compares the same two windows in its own terms. */
#pragma once

#include "format/perf-stat.h"
#include "perfcmpctl/command.h"
#include "query/job.h"
#include "render/comparison-csv.h"

typedef struct DiffInput {
    Invocation *invocation;
    const Window *baseline;
    const Window *current;
    Basis basis;
} DiffInput;

static inline bool diff_has_perf_stat(const DiffInput *input) {
    return perf_stat_saved(input->baseline->sum) || perf_stat_saved(input->current->sum);
}

/* Any of the functions may be NULL. A part with nothing measured prints nothing, or one line that says why. */
typedef struct DiffPart {
    SectionMask sections;
    int (*print)(const DiffInput *input, FILE *out, Error *error);
    /* Adds members of its own to the top-level object. */
    int (*add_json)(const DiffInput *input, JsonWriter *json, Error *error);
    /* Writes rows with comparison_csv_row(). */
    int (*print_csv)(const DiffInput *input, FILE *out, Error *error);
    /* In place of those three. */
    int (*write)(const DiffInput *input, Output *out, Error *error);
} DiffPart;
