/* The functions, and the call path, in which a cgroup was sampled most. */
#pragma once

#include "analysis/blame.h"
#include "analysis/call-paths.h"
#include "base/json.h"

/* To name a function, or a kind of work, by. */
#define FEWEST_SAMPLES 5

typedef struct HotFunction {
    const char *dso; /* both are borrowed from the epoch */
    const char *symbol;
    uint64_t samples;
    double percent; /* of the samples that count */
} HotFunction;

/*
 * Fills up to `limit` functions, hottest first, from SECTION_PROFILE. A symbol may be PROFILE_UNKNOWN. Returns how
 * many it filled, which is 0 without samples, or -ENOMEM.
 *
 * Unless `tasks` is NULL, only those threads count, each in proportion to its time there.
 */
MUST_CHECK int profile_hottest(const Epoch *epoch, Scope scope, const TaskShares *tasks, HotFunction *ret,
                               size_t limit);

/* A zeroed HotPath is none. */
typedef struct HotPath {
    CallPaths paths;
    ARRAY_OF(const char *) labels; /* of its frames, from the outermost on */
    size_t n_user_frames;          /* the first so many are not the kernel's */
    double percent;                /* of the samples that count, those whose stacks begin so */
} HotPath;

void hot_path_clear(HotPath *path);

/*
 * From SECTION_STACKS, of those who held the CPU or whom a limit held back: as far as the heaviest calls keep a quarter
 * of the samples. The cause may be NULL. Returns 0 or -ENOMEM.
 */
MUST_CHECK int hot_path_of_cause(const Epoch *epoch, const Causes *causes, const Cause *cause, HotPath *ret);

/* Adds `call_path`. */
void hot_path_add_json(const HotPath *path, JsonWriter *json);
