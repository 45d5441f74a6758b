/* A sample's frames: those that the kernel listed, and those that unwinding its copy of the stack finds. */
#pragma once

#include "decode/perfdata/perf-tasks.h"
#include "decode/unwind/unwind-table.h"
#include "model/section-stacks.h"

typedef struct CallChain {
    Frame frames[STACK_DEPTH_LIMIT - 1]; /* innermost first */
    size_t n_frames;
    bool is_cut;
} CallChain;

/* Gives the rule for a user frame that has a Dso. A negative result ends the walk. */
typedef int (*RuleFinder)(const Frame *frame, UnwindRule *ret, void *context);

/* `process` may be NULL. Returns 0, or what the finder failed with. */
MUST_CHECK int call_chain_make(CallChain *chain, Tasks *tasks, const Task *process, const PerfSample *sample,
                               RuleFinder find_rule, void *context);
