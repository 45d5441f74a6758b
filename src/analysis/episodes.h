/* The stretches of raised waiting in a window that calm keeps apart. */
#pragma once

#include "analysis/series.h"

typedef struct Episode {
    EpochHeader bounds;
    int64_t calm_since_ns; /* when the one before it ended; 0 for the first */
    bool is_over;          /* before the window is */
    double excess_ns;      /* of waiting, above the calm level */
} Episode;

/* Each takes a step, and so does the calm after it. */
#define EPISODE_LIMIT (N_ELEMENTS(((Points *)NULL)->at) / 2)

/* Of a sampled line of run delay, the largest first. Returns how many. */
size_t episodes_find(const Series *series, size_t line, Episode ret[EPISODE_LIMIT]);
