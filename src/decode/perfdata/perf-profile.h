/* The samples of a perf.data file, as one epoch. */
#pragma once

#include "decode/perfdata/perf-sample.h"

/* The most mappings of all processes together, and the most memory for records that wait to be sorted. */
#define PERF_PROFILE_MAPPING_LIMIT ((size_t)4 << 20)
#define PERF_PROFILE_QUEUE_LIMIT ((size_t)256 << 20)

#define PERF_TRACE_ADVICE                                                       \
    "a hardware trace (Intel PT, CoreSight or Arm SPE), which is not decoded; " \
    "`perf inject --itrace -i FILE -o NEW` turns it into samples"

typedef struct PerfProfileOptions {
    /* Looks for the recorded programs on this machine, to name their functions. */
    bool opens_files;
    bool with_stacks;
    /* Optional: sees each sample, in time order. */
    void (*watch)(const PerfSample *sample, void *context);
    void *context;
} PerfProfileOptions;

/* Of a damaged file it gives what is intact, and the file's `damage` says what is not. */
MUST_CHECK int perf_profile_read(PerfFile *file, const PerfProfileOptions *options, Epoch **ret, Error *error);
