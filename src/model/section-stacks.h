/*
 * SECTION_STACKS: call stacks as a tree for each thread name, so that a stack's callers are stored once. A row is a
 * frame: the keys of SECTION_PROFILE, and the row of its caller. Its values are of the stacks that end there.
 *
 * In a stored epoch the rarest frames are folded into one named PROFILE_OTHER beneath their nearest caller that is
 * kept.
 */
#pragma once

#include "model/section-profile.h"

#define STACK_ROW_LIMIT 4096
/* Of frames in one stack. Readers ignore the callers beyond it. */
#define STACK_DEPTH_LIMIT 512

/* For facts_unavailable(). */
#define STACKS_SOURCE "stacks"

/* The outermost frame of a stack whose callers are not known. */
#define STACK_CUT "[cut]"

enum {
    STACK_KEY_CALLER = N_PROFILE_KEYS,
    N_STACK_KEYS,
};
/* Where only some samples have stacks, the first two are scaled to stand for all. */
enum {
    STACK_SAMPLES = PROFILE_SAMPLES,
    STACK_PERIOD = PROFILE_PERIOD,
    STACK_TAKEN,
    N_STACK_VALUES,
};
extern const Schema stacks_schema;

/* Why an epoch has none, or NULL if it has. */
const char *stacks_unmeasured(const Epoch *epoch);

/* Gives the rows of the stack that ends in this one, innermost first, and returns how many. */
size_t stack_rows(const Table *stacks, size_t row, uint32_t ret_rows[STACK_DEPTH_LIMIT]);
