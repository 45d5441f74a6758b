/*
 * Replays one cgroup's use, period by period, against the ladder of model/section-demand.h. Work that a limit would
 * have left undone is carried into the next period, up to a minute's worth.
 */
#pragma once

#include "base/array.h"
#include "model/section-demand.h"

#define CALM_PERIODS 16

/* All amounts are in CPUs: time over the length of the period. */
typedef struct Period {
    double used;
    double wanted; /* with what its throttled tasks could have used; more than `used` only if there were any */
} Period;

typedef struct Ladder {
    ARRAY_OF(double) backlogs; /* by rung, for as long as there is any */
    unsigned n_active;         /* the rungs under which it would have run in the last period */
} Ladder;

/* A zeroed LimitReplay is at rest. */
typedef struct LimitReplay {
    Ladder low;
    Ladder high;
    /* The high ladder waits for the end of a spell of throttling, which tells how much work there was. */
    ARRAY_OF(double) spell; /* the most that its tasks could have used in each period */
    double spell_work;
    double shared_use; /* of its first period, if the spell before ended in that */
    bool spell_is_endless;
    Period last;
    float calm[CALM_PERIODS]; /* a ring of the use in periods outside spells */
    size_t n_calm;
} LimitReplay;

void limit_replay_clear(LimitReplay *replay);

/* Whether periods without use would count for nothing. */
bool limit_replay_is_at_rest(const LimitReplay *replay);

/* Adds the rows of one cgroup to SECTION_DEMAND. Returns 0 or -ENOMEM. */
MUST_CHECK int limit_replay(LimitReplay *replay, const Period *periods, size_t n_periods, Name cgroup, Table *demand);
